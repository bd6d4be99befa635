package display

import (
	"io"
	"time"

	"github.com/schollz/progressbar/v3"
	"golang.org/x/term"
)

// DownloadProgress shows the progress of one download as a bar. Without a terminal it shows nothing.
type DownloadProgress struct {
	output io.Writer // nil without a terminal
	bar    *progressbar.ProgressBar
}

// NewDownloadProgress returns a DownloadProgress that writes to output from the first ReportProgress on.
func NewDownloadProgress(output io.Writer) *DownloadProgress {
	if file, isFile := output.(interface{ Fd() uintptr }); !isFile || !term.IsTerminal(int(file.Fd())) {
		output = nil
	}
	return &DownloadProgress{output: output}
}

// ReportProgress shows that size of totalSize bytes have arrived. totalSize is -1 if it is unknown.
func (p *DownloadProgress) ReportProgress(size, totalSize int64) {
	if p.output == nil {
		return
	}
	if p.bar == nil {
		p.bar = progressbar.NewOptions64(totalSize,
			progressbar.OptionSetWriter(p.output), progressbar.OptionSetDescription("downloading"), progressbar.OptionSetWidth(20),
			progressbar.OptionShowBytes(true), progressbar.OptionShowCount(), progressbar.OptionThrottle(100*time.Millisecond),
			progressbar.OptionSetSpinnerChangeInterval(0), progressbar.OptionClearOnFinish())
	}
	_ = p.bar.Set64(size) // a rendering error must not stop the download
}

// ClearBar removes the bar.
func (p *DownloadProgress) ClearBar() {
	if p.bar != nil {
		_ = p.bar.Clear()
	}
}
