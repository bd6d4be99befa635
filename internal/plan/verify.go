package plan

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"evalsh/internal/runlog"
	"evalsh/internal/textfmt"
	"evalsh/internal/timestamp"
	"evalsh/internal/vfs"
)

// verification is the state of one verify command.
type verification struct {
	options Options
	source  *source // of the version to verify
	store   storeLocation
	history []runlog.RunSummary
	token   *timestamp.Token // nil if the version has none
}

// VerifyPlan checks every run of one version of a frozen plan against its last receipt, recomputes its results and
// report from the recorded calls, and prints the study's history. The plan makes no call, starts no process and reads
// only inside its repository.
func VerifyPlan(ctx context.Context, options Options) error {
	root, err := os.OpenRoot(findRepository(options.File))
	if err != nil {
		return err
	}
	defer root.Close()
	planSource := newSource(options, root)
	env, err := openStudy(ctx, options, planSource)
	if err != nil {
		return err
	}
	v := &verification{options: options, source: planSource, store: storeLocation{env.getStoreName(), env.getStoreRoot(), root}}
	if options.Store != "" { // chosen by the user, not the plan, so it may be outside the repository
		v.store.root, err = os.OpenRoot(v.store.path)
		if err != nil {
			return fmt.Errorf("--store: %w", err)
		}
		defer v.store.root.Close()
	}
	if _, err := vfs.NewConfined(v.store.root, v.store.path).ExpandPath("*/" + runlog.ManifestFile); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return fmt.Errorf("store: %w", err)
	}
	if options.PlanVersion != "" {
		directory, err := os.MkdirTemp("", "evalsh-")
		if err != nil {
			return err
		}
		defer os.RemoveAll(directory)
		if err := v.selectVersion(directory); err != nil {
			return err
		}
		defer v.source.root.Close()
	}
	env.storeConfinement = v.store.root
	v.history = env.listHistory(ctx, pendingRun{})
	if declaredStore := env.openDeclaredStore(); vfs.IsWithin(root.Name(), declaredStore.GetAbsolutePath(".")) {
		v.token, err = readToken(declaredStore, v.source.manifest.ID)
	} else { // a declared store outside the repository is readable only as --store
		v.token, err = readToken(vfs.NewConfined(v.store.root, v.store.path), v.source.manifest.ID)
	}
	if err != nil {
		return err
	}
	tokenLines, err := verifyToken(v.token, options.TimestampRoots)
	if err != nil {
		return err
	}
	err = v.verifyRuns(ctx)
	if err == nil || errors.Is(err, errNotReproduced) {
		fmt.Fprint(options.Stdout, textfmt.EscapeControl(tokenLines+formatHistory(v.history)+v.formatUncheckedRuns()))
	}
	return err
}

// openStudy loads the manifest of planSource, and returns an environment that locates its stores. With --version, the
// plan may have changed since it was frozen, so it is not executed.
func openStudy(ctx context.Context, options Options, planSource *source) (_ *environment, err error) {
	if options.PlanVersion == "" {
		err = planSource.loadManifest()
	} else {
		planSource.manifest, err = planSource.fileSet.ReadManifest()
	}
	if err != nil {
		return nil, err
	}
	if planSource.manifest == nil {
		return nil, newNotFrozenError(options.File)
	}
	env := newRun(options, planSource).env
	env.declaration = &Declaration{Store: planSource.manifest.Metadata.Store}
	if options.PlanVersion == "" {
		options.Store = ""
		env.declaration.Store, err = findStoreRoot(ctx, options, planSource)
	}
	return env, err
}

// selectVersion restores the version that --version names into the empty directory, and sets v.source to it.
// The caller must close v.source.root.
func (v *verification) selectVersion(directory string) error {
	version, err := readStoredManifest(vfs.NewConfined(v.store.root, v.store.path), v.options.PlanVersion)
	if err != nil {
		return err
	}
	current := v.source
	v.options.File = filepath.Join(directory, current.getPathInRepository())
	if err := current.restoreVersion(version, v.store, directory, vfs.New(filepath.Dir(v.options.File))); err != nil {
		return err
	}
	root, err := os.OpenRoot(directory)
	if err != nil {
		return err
	}
	v.source = newSource(v.options, root)
	v.source.displayPath = current.displayPath
	if err := v.source.loadManifest(); err != nil {
		return errors.Join(err, root.Close())
	}
	return nil
}

// formatUncheckedRuns returns a line that counts the runs of the history that v did not verify, or "" if there is none.
func (v *verification) formatUncheckedRuns() string {
	isChecked := func(run runlog.RunSummary) bool {
		return run.Version == runlog.ShortenID(v.source.manifest.ID) && run.Store == v.store.name
	}
	unchecked := slices.DeleteFunc(slices.Clone(v.history), isChecked)
	if len(unchecked) == 0 {
		return ""
	}
	return fmt.Sprintf("not checked: %s of other versions or stores; pass --version ID or --store DIR\n", textfmt.FormatCount(len(unchecked), "run"))
}

// findStoreRoot returns the store of a frozen plan, by executing it up to plan().
func findStoreRoot(ctx context.Context, options Options, planSource *source) (string, error) {
	r := newSilentRun(options, planSource)
	err := r.runTemporarily(temporaryRun{shouldEndAtDeclaration: true}, func() error {
		err := r.ExecPlan(ctx, options.NewSession(r))
		if r.env.declaration == nil && planSource.manifest.IsFromEarlierRelease() && ctx.Err() == nil {
			// The current builtins may reject a statement that precedes plan().
			r.env.declaration = &Declaration{Store: planSource.manifest.Metadata.Store}
			return errTemporaryRunEnded
		}
		return err
	})
	if !errors.Is(err, errTemporaryRunEnded) {
		return "", cmp.Or(err, fmt.Errorf("%s ended without calling plan()", options.File))
	}
	return r.env.getStoreRoot(), nil
}

// verifyRuns verifies each run of the version in v.store.
func (v *verification) verifyRuns(ctx context.Context) error {
	storeRoot := v.store.path
	planID := v.source.manifest.ID
	runCount := runlog.CountRuns(storeRoot, planID)
	if runCount == 0 {
		return fmt.Errorf("%s contains no run of plan %s: run the plan with evalsh run, or restore %s if it has changed since the run",
			vfs.FormatPath(storeRoot), runlog.ShortenID(planID), v.source.fileSet.FormatManifestPath())
	}
	var notReproducedErr error
	for number := 1; number <= runCount; number++ {
		frozenRun, err := runlog.LoadRun(storeRoot, planID, number, v.store.root)
		if err != nil {
			return err
		}
		if frozenRun.IsFinished() {
			err = v.verifyFinishedRun(ctx, frozenRun)
		} else {
			err = verifyUnfinishedRun(v.options, frozenRun, number == runCount)
		}
		if errors.Is(err, errNotReproduced) {
			notReproducedErr = err
		} else if err != nil {
			return err
		}
	}
	return notReproducedErr
}

// verifyUnfinishedRun accepts a run that was abandoned for a later one, if its files match its last receipt.
func verifyUnfinishedRun(options Options, frozenRun *runlog.FrozenRun, isLatest bool) error {
	if isLatest || !frozenRun.Directory.Exists(".") {
		return fmt.Errorf("%s has no receipt of a finished run in %s; run the plan to completion", frozenRun.FormatTitle(), vfs.FormatPath(frozenRun.GetPath()))
	}
	if receipt := frozenRun.GetLastReceipt(); receipt != nil {
		differences, err := frozenRun.Directory.DescribeChanges(receipt.Calls)
		if err := cmp.Or(err, frozenRun.NewMismatchError(differences), frozenRun.CheckIrreplaceableFiles()); err != nil {
			return err
		}
	}
	fmt.Fprintf(options.Stdout, "%s was left unfinished\n", frozenRun.FormatTitle())
	return nil
}

// verifyFinishedRun checks the hashes of frozenRun, recomputes its results and prints a summary.
func (v *verification) verifyFinishedRun(ctx context.Context, frozenRun *runlog.FrozenRun) error {
	options := v.options
	planSource := v.source
	differences, err := frozenRun.CompareFiles(frozenRun.GetLastReceipt(), planSource.directory)
	if err != nil {
		return err
	}
	mismatchErr := frozenRun.NewMismatchError(differences)
	isEarlierRelease := planSource.manifest.IsFromEarlierRelease()
	switch {
	case mismatchErr != nil && isEarlierRelease:
		return fmt.Errorf("%w\nif that is new data, such as a review, analyse it in a new version: %s", mismatchErr, planSource.formatFreezeCommand())
	case mismatchErr != nil:
		return fmt.Errorf("%w\nif that is new data, such as a review or an audit sheet, run the plan again", mismatchErr)
	case isEarlierRelease:
		return v.verifyEarlierRelease(ctx, frozenRun)
	}
	r := newRun(options, planSource)
	outcome, err := r.replayRun(ctx, options.NewSession(r), frozenRun)
	if err != nil {
		return err
	}
	r.env.hasForeignCalls, err = frozenRun.HasForeignCalls()
	if err != nil {
		return err
	}
	recomputed := r.newReceipt(outcome)
	if !recomputed.Status.IsTerminal() {
		return errors.New(outcome.Error()) // not wrapped, so that the exit status is that of a failed check
	}
	if err := textfmt.NewListError(frozenRun.FormatTitle()+" does not recompute", r.compareRecomputedResults(ctx, recomputed)); err != nil {
		return err
	}
	reportLine, err := r.verifyReport(ctx, recomputed)
	if err != nil {
		return err
	}
	description, err := r.describeRun(v, formatHeadline(r.Results.publishedResults))
	if err != nil {
		return err
	}
	_, err = fmt.Fprint(options.Stdout, textfmt.EscapeControl(frozenRun.FormatVerification(true)+reportLine+description))
	return err
}

// replayRun executes the plan silently in session on the recorded calls of frozenRun and a temporary copy of its
// results. outcome is the script's result, and err any failure outside the script.
func (r *Run) replayRun(ctx context.Context, session Session, frozenRun *runlog.FrozenRun) (outcome, err error) {
	err = r.runTemporarily(temporaryRun{usesStore: true}, func() error {
		r.Options.discardOutput()
		r.env.frozenRun = frozenRun
		if err := frozenRun.CopyResults(r.env.temporaryRun.directory); err != nil {
			return err
		}
		outcome = r.ExecPlan(ctx, session)
		return context.Cause(ctx)
	})
	return outcome, err
}

// compareRecomputedResults returns one message for each difference between the stored run and r's replay of it, whose
// receipt is recomputed.
func (r *Run) compareRecomputedResults(ctx context.Context, recomputed *runlog.Receipt) (differences []string) {
	stored := r.env.frozenRun.GetLastReceipt()
	if recomputed.Status != stored.Status {
		differences = append(differences, fmt.Sprintf("status: stored %s, recomputed %s", stored.Status, recomputed.Status))
	}
	if recomputed.RegistrationStatus != stored.RegistrationStatus {
		differences = append(differences, fmt.Sprintf("standing: stored %q, recomputed %q", stored.RegistrationStatus, recomputed.RegistrationStatus))
	}
	if !maps.EqualFunc(recomputed.Observations, stored.Observations, runlog.Observation.IsEqual) {
		differences = append(differences, "observed: the paths or hashes differ from those in the receipt")
	}
	if !slices.Equal(recomputed.PublishedResults, stored.PublishedResults) {
		return append(differences, fmt.Sprintf("published: stored %q, recomputed %q", stored.PublishedResults, recomputed.PublishedResults))
	}
	resultsDirectory := vfs.New(r.env.frozenRun.GetResultsPath())
	for _, item := range r.Results.publishedResults {
		if err := checkStoredResult(ctx, resultsDirectory, item); err != nil {
			path := resultsDirectory.GetAbsolutePath(listResultFiles(item)[0])
			differences = append(differences, fmt.Sprintf("%s: %v", vfs.FormatPath(path), err))
		}
	}
	return differences
}
