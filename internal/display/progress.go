package display

import (
	"fmt"
	"io"
	"sync"
	"time"

	"github.com/schollz/progressbar/v3"
	"golang.org/x/term"

	"evalsh/internal/textfmt"
)

// Without a terminal, a line is written for each tenth of the work, within these bounds on the interval.
const (
	minProgressInterval = 15 * time.Second
	maxProgressInterval = 30 * time.Minute
)

// mixedLabel describes running jobs whose labels differ.
const mixedLabel = "calling"

// Progress shows the messages of a dispatcher and the combined progress of its running jobs: as a bar on a terminal,
// and otherwise as lines. It is safe for concurrent use.
type Progress struct {
	output io.Writer

	mutex                              sync.Mutex
	bar                                *progressbar.ProgressBar // nil without a terminal or a running job
	label                              string                   // of the running jobs, or mixedLabel if they differ
	startTime                          time.Time                // of the first of the running jobs
	jobCount                           int
	totalCount, doneCount, failedCount int
	logTime                            time.Time
	loggedTenths                       int
}

// NewProgress returns a Progress that writes to output.
func NewProgress(output io.Writer) *Progress { return &Progress{output: output} }

// ReportMessage writes line with its control characters escaped.
func (p *Progress) ReportMessage(line string) {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	p.clearBar()
	fmt.Fprintln(p.output, textfmt.EscapeControl(line))
}

// WriteAboveBar removes the bar until its next update, and writes data to output.
func (p *Progress) WriteAboveBar(output io.Writer, data []byte) (int, error) {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	p.clearBar()
	return output.Write(data)
}

// StartJob adds sequenceCount to the total. If no other job is running, the counts restart from 0.
func (p *Progress) StartJob(label string, sequenceCount int) {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	if p.jobCount == 0 {
		p.totalCount, p.doneCount, p.failedCount, p.loggedTenths = 0, 0, 0, 0
		p.startTime = time.Now()
		p.logTime = p.startTime
		p.label = label
	}
	p.jobCount++
	if label != p.label {
		p.label = mixedLabel
	}
	p.totalCount += sequenceCount
	if p.bar != nil {
		p.bar.ChangeMax(p.totalCount)
		return
	}
	file, isFile := p.output.(interface{ Fd() uintptr })
	if isFile && term.IsTerminal(int(file.Fd())) {
		p.bar = progressbar.NewOptions(p.totalCount,
			progressbar.OptionSetWriter(p.output), progressbar.OptionSetDescription(label), progressbar.OptionSetWidth(20),
			progressbar.OptionShowCount(), progressbar.OptionSetPredictTime(false), progressbar.OptionThrottle(100*time.Millisecond),
			progressbar.OptionSetRenderBlankState(true), progressbar.OptionClearOnFinish())
	}
}

// FinishSequence counts one sequence as done, and as failed if isFailed.
func (p *Progress) FinishSequence(isFailed bool) {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	p.doneCount++
	if isFailed {
		p.failedCount++
	}
	if p.bar != nil {
		p.bar.Describe(p.label + p.formatStatus())
		_ = p.bar.Add(1) // a rendering error must not stop the job
		return
	}
	tenths := 10 * p.doneCount / p.totalCount
	elapsed := time.Since(p.logTime)
	if elapsed >= maxProgressInterval || elapsed >= minProgressInterval && tenths > p.loggedTenths {
		p.logTime = time.Now()
		p.loggedTenths = tenths
		fmt.Fprintf(p.output, "%s: %s of %s, %s failed, about %s left\n", p.label,
			textfmt.FormatInteger(p.doneCount), textfmt.FormatInteger(p.totalCount), textfmt.FormatInteger(p.failedCount), p.estimateTimeLeft())
	}
}

// estimateTimeLeft extrapolates the mean rate so far to the submitted sequences. At least one must have finished.
func (p *Progress) estimateTimeLeft() time.Duration {
	remaining := time.Since(p.startTime) / time.Duration(p.doneCount) * time.Duration(p.totalCount-p.doneCount)
	return remaining.Round(time.Second)
}

// formatStatus returns the part of the bar's description that follows the label.
func (p *Progress) formatStatus() string {
	if p.failedCount > 0 {
		return fmt.Sprintf(" (%d failed, about %s left)", p.failedCount, p.estimateTimeLeft())
	}
	return fmt.Sprintf(" (about %s left)", p.estimateTimeLeft())
}

// EndJob subtracts unfinishedCount from the total. After the last running job it removes the bar.
func (p *Progress) EndJob(unfinishedCount int) {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	p.jobCount--
	p.totalCount -= unfinishedCount
	if p.jobCount == 0 {
		p.clearBar()
		p.bar = nil
	}
}

func (p *Progress) clearBar() {
	if p.bar != nil {
		_ = p.bar.Clear()
	}
}
