package plan

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"regexp"

	"evalsh/internal/runlog"
)

// Declaration is the arguments of plan().
type Declaration struct {
	Name      string
	Inputs    []string
	BudgetUSD *float64
	Store     string
	Question  string
}

// getStorePath returns the declared or default store, relative to the plan's directory.
func (d *Declaration) getStorePath() string { return cmp.Or(d.Store, "data/"+d.Name) }

// isPortableName reports whether name is a valid file name on every supported operating system.
func isPortableName(name string) bool {
	return regexp.MustCompile(`^[\pL\pN_][\pL\pN_.+-]*( [\pL\pN_.+-]+)*$`).MatchString(name)
}

// DeclarePlan validates and applies declaration, and opens the run of a frozen plan. In a plan file it must be
// called at most once, before any side effect.
func (r *Run) DeclarePlan(ctx context.Context, declaration Declaration) error {
	env := r.env
	if err := env.validateDeclaration(&declaration); err != nil {
		return err
	}
	if err := r.Close(); err != nil {
		return err
	}
	env.declaration = &declaration
	if env.temporaryRun != nil && env.temporaryRun.shouldEndAtDeclaration {
		return errTemporaryRunEnded
	}
	for _, input := range declaration.Inputs {
		if _, err := r.Files.ExpandPath(input); err != nil {
			return fmt.Errorf("inputs: %w", err)
		}
	}
	if env.mode.IsFrozen && env.temporaryRun == nil {
		frozenRun, err := r.openFrozenRun(ctx)
		if err != nil {
			return err
		}
		env.frozenRun = frozenRun
	}
	env.initOutputDirectory()
	return nil
}

func (e *environment) validateDeclaration(declaration *Declaration) error {
	switch {
	case !isPortableName(declaration.Name):
		return fmt.Errorf("name: got %q, expected only letters, digits, spaces and _ . + -, because it names a directory", declaration.Name)
	case isURL(declaration.Store):
		return fmt.Errorf("store: got %q, expected a directory; pass a bucket with --store", declaration.Store)
	case declaration.BudgetUSD != nil && *declaration.BudgetUSD < 0:
		return fmt.Errorf("budget_usd: got %v, expected 0 or more", *declaration.BudgetUSD)
	case !e.mode.IsPrompt && e.declaration != nil:
		return fmt.Errorf("got a second declaration, expected one per file; the first declared %q", e.declaration.Name)
	case !e.mode.IsPrompt && e.outputDirectory != "":
		return errors.New("must be called before any model call, publish() or out(); move it to the top of the file")
	case e.mode.IsFrozen && e.options.File == e.source.fileSet.PlanPath:
		return e.source.fileSet.CheckDeclaredPaths(e.source.manifest, declaration.getStorePath(), declaration.Inputs)
	}
	return nil
}

// openFrozenRun returns the latest run of the frozen plan and sets r.isClosed, or starts the run that --rerun requests.
func (r *Run) openFrozenRun(ctx context.Context) (*runlog.FrozenRun, error) {
	storeRoot := r.env.getStoreRoot()
	planManifest := r.env.source.manifest
	latest, err := runlog.LoadRun(storeRoot, planManifest.ID, max(1, runlog.CountRuns(storeRoot, planManifest.ID)), nil)
	if err != nil {
		return nil, err
	}
	if !latest.Directory.Exists(".") {
		return r.openRunInNewStore(latest)
	}
	resumesRerun := latest.RerunReason == r.Options.RerunReason && latest.GetLastTerminalReceipt() == nil
	if r.Options.RerunReason == "" || resumesRerun {
		isClosed, err := r.isRunClosed(latest)
		if err != nil {
			return nil, err
		}
		// The run is set even if its files are corrupt, so that FinishRun cannot treat the plan as unfrozen.
		r.env.frozenRun = latest
		r.isClosed = isClosed
		return latest, latest.CheckIrreplaceableFiles()
	}
	rerun := latest.NewRerun(r.Options.RerunReason)
	if r.env.mode.IsDryRun {
		return rerun, nil
	}
	var callSource *runlog.FrozenRun
	if r.Options.Dispatch.ShouldRetryFailed {
		callSource = latest
	}
	return rerun, rerun.StartRerun(ctx, planManifest.Text, callSource)
}

// isRunClosed reports whether frozenRun reached a terminal status and, if it is waiting, its observed data is unchanged.
func (r *Run) isRunClosed(frozenRun *runlog.FrozenRun) (bool, error) {
	receipt := frozenRun.GetLastTerminalReceipt()
	switch {
	case receipt == nil:
		return false, nil
	case receipt.Status != runlog.StatusWaiting:
		return true, nil
	case receipt != frozenRun.GetLastReceipt():
		return false, nil // the data arrived, and the calls that depend on it are unfinished
	}
	return r.Inputs.matchesObservations(receipt.Observations)
}
