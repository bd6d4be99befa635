package plan

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"evalsh/internal/dispatch"
	"evalsh/internal/display"
	"evalsh/internal/report"
	"evalsh/internal/runlog"
	"evalsh/internal/table"
	"evalsh/internal/tablefile"
	"evalsh/internal/vfs"
)

// exploratoryLabel is printed by a run with --explore, and appended to each text that it publishes.
const exploratoryLabel = "EXPLORATORY: this is not the frozen plan's run."

// Results collects what a run produces: published results, output files, and the records for its report.
type Results struct {
	Transcripts report.Transcripts

	env              *environment
	publishedResults []report.Item
	records          []trackedTable
	waitReasons      []string
	gates            []gateResult
}

// GetOutputPath returns the absolute path of name in the run's output directory, and creates that directory.
// An empty name denotes the directory itself.
func (r *Results) GetOutputPath(name string) (string, error) {
	if name != "" && !filepath.IsLocal(name) {
		return "", fmt.Errorf("name: got %q, expected a path inside the output directory, such as \"scores.csv\"", name)
	}
	if runlog.IsReservedName(name) {
		return "", fmt.Errorf("evalsh writes %s itself when the run ends; choose another name", name)
	}
	r.env.initOutputDirectory()
	return filepath.Join(r.env.outputDirectory, name), runlog.CreateDirectory(r.env.outputDirectory)
}

// PublishResult prints item and writes it to the output directory. Names are compared ignoring case: a repeated name
// is an error in a plan file, and replaces the earlier result at the prompt.
func (r *Results) PublishResult(ctx context.Context, item report.Item) (err error) {
	mode := r.env.mode
	if r.env.usesPlaceholders() {
		return nil
	}
	if err := r.env.files.CheckWritable(); err != nil || mode.IsShard {
		return err
	}
	if err := r.env.tasks.WaitForTasks(); err != nil {
		return err
	}
	for component := range strings.SplitSeq(item.Name, "/") {
		if !isPortableName(component) {
			return fmt.Errorf("name: got %q, expected only letters, digits, spaces and _ . + - /, because it names a file", item.Name)
		}
	}
	hasSameName := func(other report.Item) bool { return strings.EqualFold(other.Name, item.Name) }
	if !mode.IsPrompt && slices.ContainsFunc(r.publishedResults, hasSameName) {
		return fmt.Errorf("name: %q is already published; use a distinct name for each result", item.Name)
	}
	if mode.IsExploratory {
		item, err = markExploratory(item)
		if err != nil {
			return err
		}
	}
	r.publishedResults = append(slices.DeleteFunc(r.publishedResults, hasSameName), item)
	if err := item.PrintTo(display.NewTerminal(r.env.options.Stdout)); err != nil || mode.IsDryRun {
		return err
	}
	return r.writeResult(ctx, item)
}

// GetPublishedResults returns the published results in order.
func (r *Results) GetPublishedResults() []report.Item { return r.publishedResults }

// AddWaitReason records description as data that the plan requires to continue. The run then ends with StatusWaiting.
func (r *Results) AddWaitReason(description string) {
	r.env.tasks.deferAction(func() {
		if !slices.Contains(r.waitReasons, description) {
			r.waitReasons = append(r.waitReasons, description)
		}
	})
}

// classifyOutcome returns the status and reason of a run whose plan returned outcome.
func (r *Results) classifyOutcome(outcome error) (status runlog.Status, reason string) {
	stop, isStopped := errors.AsType[*Stop](outcome)
	switch {
	case outcome == nil && len(r.waitReasons) > 0:
		return runlog.StatusWaiting, strings.Join(r.waitReasons, "; ")
	case outcome == nil:
		return runlog.StatusDone, ""
	case isStopped:
		return runlog.StatusStopped, stop.Reason
	case errors.Is(outcome, dispatch.ErrUnfinished), errors.Is(outcome, dispatch.ErrDone), errors.Is(outcome, context.Canceled):
		return runlog.StatusUnfinished, ""
	}
	return runlog.StatusFailed, ""
}

func markExploratory(item report.Item) (_ report.Item, err error) {
	switch {
	case item.Plot != nil:
		plot := *item.Plot
		plot.Title = strings.TrimSpace(plot.Title + " (exploratory)")
		item.Plot = &plot
	case item.Table != nil:
		item.Table, err = item.Table.WithConstant("exploratory", true)
	default:
		item.Text += "\n" + exploratoryLabel
	}
	return item, err
}

// writeResult writes item's files. A frozen run retains its stored files if they match its receipt and contain
// equal values, and archives them if the values differ.
func (r *Results) writeResult(ctx context.Context, item report.Item) error {
	directory, err := r.GetOutputPath("")
	if err != nil {
		return err
	}
	if frozenRun := r.env.frozenRun; frozenRun != nil && r.env.temporaryRun == nil {
		if checkStoredResult(ctx, vfs.New(directory), item) != nil {
			if err := frozenRun.ArchiveResult(item.Name); err != nil {
				return err
			}
		}
		needsWrite := slices.ContainsFunc(listResultFiles(item), func(name string) bool { return !frozenRun.MatchesReceipt(name) })
		if !needsWrite {
			return nil
		}
	}
	files := r.env.files
	stem := filepath.Join(directory, item.Name)
	if getResultTable(item) == nil {
		return files.WriteFile(stem+runlog.TextExtension, []byte(item.Text+"\n"))
	}
	if item.Plot != nil {
		err = item.Plot.WriteFile(files, stem+runlog.PlotExtension)
	}
	return errors.Join(err, tablefile.WriteTable(ctx, files, stem+runlog.TableExtension, getResultTable(item)))
}

// listResultFiles returns the names of item's files. The first contains its values.
func listResultFiles(item report.Item) []string {
	switch {
	case item.Plot != nil:
		return []string{item.Name + runlog.TableExtension, item.Name + runlog.PlotExtension}
	case item.Table != nil:
		return []string{item.Name + runlog.TableExtension}
	}
	return []string{item.Name + runlog.TextExtension}
}

// getResultTable returns item's table, the data of its plot, or nil for a text.
func getResultTable(item report.Item) *table.Table {
	if item.Plot != nil {
		return item.Plot.Table
	}
	return item.Table
}
