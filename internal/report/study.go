// Package report writes the Markdown and HTML report of a run.
package report

import (
	"bufio"
	"context"
	"io"
	"path"
	"regexp"

	"evalsh/internal/chart"
	"evalsh/internal/display"
	"evalsh/internal/parallel"
	"evalsh/internal/table"
	"evalsh/internal/vfs"
)

// RegistrationStatus records how a run relates to the freeze of its plan.
type RegistrationStatus int

// The registration statuses.
const (
	NotFrozen   RegistrationStatus = iota
	Frozen                         // the first run of a plan frozen before its calls
	Reanalysis                     // frozen over calls that already existed
	Rerun                          // a later run of a frozen plan, with new calls
	Exploratory                    // run although the frozen plan had changed
)

// Item is a published value: Plot if set, else Table if set, else Text.
type Item struct {
	Name  string
	Table *table.Table
	Plot  *chart.Plot
	Text  string
}

// PrintTo writes the item to terminal, under its name.
func (item Item) PrintTo(terminal *display.Terminal) error {
	if err := terminal.PrintHeading(item.Name); err != nil {
		return err
	}
	switch {
	case item.Plot != nil:
		return terminal.PrintPlot(item.Plot)
	case item.Table != nil:
		return terminal.PrintFullTable(item.Table)
	}
	return terminal.PrintText(item.Text)
}

// Study is the input of one run's report. Equal studies produce identical files.
type Study struct {
	Name, Question     string
	RegistrationStatus RegistrationStatus
	RerunReason        string
	CallsUSD           float64 // the cost of the calls that the plan sent or replayed, each counted once
	NoNewData          bool    // the run made no call and observed nothing
	WaitsFor           string  // the data that an unfinished plan requires
	StoppedBy          string  // the stop rule that fired, or the error

	PlanID        string // the manifest's hash, if the plan is frozen
	PlanFile      string // a relative path
	Source        string
	Args          map[string]string // NAME=VALUE, which replace the source's defaults
	VerifyCommand string
	Provenance    Provenance // zero unless the plan is frozen

	Transcripts Transcripts

	Items   []Item
	Records []*table.Table // the latest version of each table from run_arms or load_traces
}

// WriteReport writes report.html, report.md and the plots that report.md links to into the directory dir.
func (s *Study) WriteReport(ctx context.Context, fs *vfs.FS, dir string) error {
	shown := *s
	shown.Items = s.Transcripts.hideArms(s.Items)
	p, err := newPage(ctx, &shown)
	if err != nil {
		return err
	}
	if err := removePlots(fs, dir); err != nil {
		return err
	}
	writers := []func() error{
		func() error {
			return fs.WriteStream(path.Join(dir, "report.html"), p.writeHTML)
		},
		func() error { return fs.WriteStream(path.Join(dir, "report.md"), p.writeMarkdown) },
	}
	for _, f := range p.Plots {
		writers = append(writers, func() error { return fs.WriteFile(path.Join(dir, f.File), f.plot.RenderSVG(chart.WideWidth)) })
	}
	return parallel.RunTasks(ctx, len(writers), func(i int) error { return writers[i]() })
}

// removePlots deletes the plots that an existing report.md in dir links to, and no other file.
func removePlots(fs *vfs.FS, dir string) error {
	earlier, _ := fs.ReadFile(path.Join(dir, "report.md")) // without a report there are no plots to remove
	for _, link := range regexp.MustCompile(`(?m)^!\[.*\]\((plots/[\w-]+\.svg)\)`).FindAllSubmatch(earlier, -1) {
		if err := fs.Remove(path.Join(dir, string(link[1]))); err != nil {
			return err
		}
	}
	return nil
}

// executeTemplate executes t on data through a buffer, because templates make many small writes.
func executeTemplate(t interface{ Execute(io.Writer, any) error }, w io.Writer, data any) error {
	buffer := bufio.NewWriterSize(w, 1<<16)
	if err := t.Execute(buffer, data); err != nil {
		return err
	}
	return buffer.Flush()
}
