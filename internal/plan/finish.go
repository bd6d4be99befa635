package plan

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"time"

	"evalsh/internal/report"
	"evalsh/internal/runlog"
	"evalsh/internal/textfmt"
	"evalsh/internal/vfs"
)

// FinishRun closes the store, and writes the report and receipt of a run whose plan returned outcome. It writes
// nothing for a dry run or a script without side effects. The receipt is never nil.
func (r *Run) FinishRun(ctx context.Context, outcome error) (*runlog.Receipt, error) {
	env := r.env
	receipt := r.newReceipt(outcome)
	receipt.Spend = r.getSpend()
	if r.dispatcher != nil {
		if err := r.dispatcher.Close(); err != nil {
			return receipt, err
		}
	}
	if env.outputDirectory == "" || env.mode.IsDryRun || env.mode.IsPrompt {
		return receipt, nil
	}
	ctx = context.WithoutCancel(ctx) // an interrupted run also receives a receipt
	isRemoved, err := r.finalizeCalls(ctx, receipt.Status)
	if isRemoved || err != nil {
		return receipt, err
	}
	receipt.Commit = getHeadCommit(ctx, env.source.directory.GetAbsolutePath("."))
	receipt.Calls, err = runlog.HashCalls(env.getCallsDirectory())
	if err != nil {
		return receipt, err
	}
	if env.frozenRun != nil {
		err = r.finishFrozen(ctx, receipt)
	} else {
		err = r.finishUnfrozen(ctx, receipt)
	}
	if err != nil {
		return receipt, err
	}
	r.printOutcome(receipt)
	return receipt, runlog.WriteOutputReceipt(env.getExportDirectory(), receipt)
}

// finalizeCalls seals a frozen run's orphaned journals before its first terminal receipt, removes a rerun that
// ended early without a call, or finishes a fresh run.
func (r *Run) finalizeCalls(ctx context.Context, status runlog.Status) (isRemoved bool, err error) {
	frozenRun := r.env.frozenRun
	switch {
	case frozenRun == nil:
		err = r.env.finishFreshRun(ctx, status)
	case !status.IsTerminal():
		return frozenRun.RemoveUnusedRerun()
	case r.Options.Dispatch.IsOffline && frozenRun.GetLastTerminalReceipt() == nil:
		err = runlog.SealCalls(ctx, frozenRun.GetPath())
	}
	return false, err
}

// newReceipt returns a receipt with the fields that require no file access.
func (r *Run) newReceipt(outcome error) *runlog.Receipt {
	receipt := &runlog.Receipt{
		Format:             runlog.ReceiptFormat,
		Plan:               r.env.getPlanName(),
		RegistrationStatus: registrationStatusNames[r.env.getRegistrationStatus()],
		Time:               time.Now().UTC().Truncate(time.Second),
		EvalshVersion:      r.Options.Version,
		Seeds:              r.Inputs.seeds,
		Observations:       r.Inputs.observations,
	}
	receipt.Status, receipt.Reason = r.Results.classifyOutcome(outcome)
	for _, item := range r.Results.publishedResults {
		receipt.PublishedResults = append(receipt.PublishedResults, item.Name)
	}
	if r.hasCheckedPins {
		receipt.Pins = r.pins
	}
	return receipt
}

// finishUnfrozen writes the report, removes stale outputs, and sets the arguments, inputs and outputs of receipt.
func (r *Run) finishUnfrozen(ctx context.Context, receipt *runlog.Receipt) (err error) {
	env := r.env
	receipt.Args = map[string]string{}
	maps.Copy(receipt.Args, env.source.params.Values)
	maps.Copy(receipt.Args, r.Options.Args)
	var inputs []string
	if env.declaration != nil {
		inputs = env.declaration.Inputs
	}
	receipt.Inputs, err = env.source.fileSet.HashFiles([]string{filepath.Base(r.Options.File)}, inputs, env.getStoreRoot())
	if err != nil {
		return err
	}
	if err := r.writeReport(ctx, receipt); err != nil {
		return err
	}
	directory, err := runlog.OpenOutputDirectory(env.outputDirectory)
	if err != nil {
		return err
	}
	readPaths, writtenPaths := r.Files.ListAccessed()
	for _, paths := range [][]string{readPaths, writtenPaths} {
		for i, path := range paths {
			paths[i] = r.Files.GetAbsolutePath(path)
		}
	}
	receipt.Outputs, err = directory.UpdateOutputs(receipt, readPaths, writtenPaths)
	return err
}

// finishFrozen stores receipt only if it contains new information, so that a replay leaves the store unchanged.
func (r *Run) finishFrozen(ctx context.Context, receipt *runlog.Receipt) (err error) {
	frozenRun := r.env.frozenRun
	planManifest := r.env.source.manifest
	receipt.PlanID = planManifest.ID
	receipt.Inputs = planManifest.Files
	receipt.Args = planManifest.Metadata.Params.Values
	receipt.RunNumber = frozenRun.Number
	receipt.RerunReason = frozenRun.RerunReason
	receipt.Store = r.env.getStoreName()
	r.env.hasForeignCalls, err = frozenRun.HasForeignCalls()
	if err != nil {
		return err
	}
	receipt.RegistrationStatus = registrationStatusNames[r.env.getRegistrationStatus()]
	if err := r.env.source.fileSet.CheckUnchanged(planManifest); err != nil {
		return fmt.Errorf("during the run: %w", err)
	}
	receipt.Outputs, err = frozenRun.HashOutputs()
	if err != nil {
		return err
	}
	previous := frozenRun.GetLastReceipt()
	var previousCalls vfs.Hashes
	if previous != nil {
		previousCalls = previous.Calls
	}
	switch {
	case receipt.IsDuplicate(previous):
	case receipt.Status.IsTerminal():
		err = r.addTerminalReceipt(ctx, receipt)
	case !maps.Equal(previousCalls, receipt.Calls):
		err = frozenRun.AddReceipt(receipt)
	}
	if err != nil {
		return err
	}
	return r.exportResults(r.env.frozenRun, receipt)
}

// addTerminalReceipt archives the results that receipt omits, writes the report, and stores receipt unless it then
// duplicates the previous one.
func (r *Run) addTerminalReceipt(ctx context.Context, receipt *runlog.Receipt) (err error) {
	frozenRun := r.env.frozenRun
	previous := frozenRun.GetLastReceipt()
	if previous != nil {
		for _, name := range previous.PublishedResults {
			if !slices.Contains(receipt.PublishedResults, name) {
				err = errors.Join(err, frozenRun.ArchiveResult(name))
			}
		}
	}
	if err := errors.Join(err, frozenRun.InitDirectory(r.env.source.manifest.Text)); err != nil {
		return err
	}
	receipt.History = r.newHistory(ctx, receipt)
	if err := r.writeReport(ctx, receipt); err != nil {
		return err
	}
	receipt.Outputs, err = frozenRun.HashOutputs()
	if err != nil || receipt.IsDuplicate(previous) {
		return err
	}
	switch {
	case r.hasCheckedPins:
	case previous != nil && previous.Pins != nil:
		receipt.Pins = previous.Pins // their state when the calls were made
	default:
		_ = r.checkPins(ctx) // no call depends on them, so a failure is only recorded
		receipt.Pins = r.pins
	}
	if err := frozenRun.AddReceipt(receipt); err != nil {
		return err
	}
	if index := slices.IndexFunc(receipt.History.Runs, receipt.GetRunID().IsSameRun); index >= 0 {
		r.env.linkStore(receipt.History.Runs[index])
	}
	return r.env.archiveSources(ctx, receipt)
}

// newHistory returns the history of the study, in which receipt describes the current run.
func (r *Run) newHistory(ctx context.Context, receipt *runlog.Receipt) *runlog.History {
	env := r.env
	token, err := readToken(env.openDeclaredStore(), receipt.PlanID)
	if err != nil {
		fmt.Fprintln(r.Options.Stderr, "the report omits the timestamp:", textfmt.EscapeControl(err.Error()))
	}
	return &runlog.History{
		Runs:         env.listHistory(ctx, pendingRun{env.frozenRun.GetPath(), receipt, r.Results.publishedResults}),
		Repository:   getRemoteURL(ctx, env.source.directory.GetAbsolutePath(".")),
		PlanFile:     env.source.getPathInRepository(),
		Timestamp:    describeToken(token),
		ReportLayout: report.GetLayoutID(r.Options.Version),
	}
}

// exportResults copies the results of frozenRun to --out, if that is set.
func (r *Run) exportResults(frozenRun *runlog.FrozenRun, receipt *runlog.Receipt) error {
	if r.Options.OutputDirectory == "" {
		return nil
	}
	directory, err := runlog.OpenOutputDirectory(r.env.getExportDirectory())
	if err != nil {
		return err
	}
	return directory.ImportResults(frozenRun, receipt)
}

// writeReport writes the run's records to the output directory, and the report if the run published a result.
func (r *Run) writeReport(ctx context.Context, receipt *runlog.Receipt) error {
	study, err := r.newStudy(ctx, receipt)
	if err == nil && receipt.Status != runlog.StatusUnfinished {
		r.saveRecords(ctx)
	}
	if study == nil {
		return err
	}
	return study.WriteReport(ctx, r.Files, r.env.outputDirectory)
}

// newStudy returns the input of the report of receipt, or nil if the run published no result.
func (r *Run) newStudy(ctx context.Context, receipt *runlog.Receipt) (*report.Study, error) {
	env := r.env
	if len(r.Results.publishedResults) == 0 {
		return nil, nil
	}
	src, err := r.ReadModule(r.Options.File)
	if err != nil {
		return nil, err
	}
	records, err := selectLatestRecords(ctx, r.Results.records)
	if err != nil {
		return nil, err
	}
	study := &report.Study{
		Name:               env.getPlanName(),
		RegistrationStatus: env.getRegistrationStatus(),
		RerunReason:        receipt.RerunReason,
		PlanID:             receipt.PlanID,
		PlanFile:           env.source.getPathInRepository(),
		Source:             string(src),
		Args:               receipt.Args,
		Items:              r.Results.publishedResults,
		Transcripts:        r.Results.Transcripts,
		Records:            records,
	}
	if r.dispatcher != nil {
		study.CallsUSD = r.dispatcher.GetCostUSD()
	}
	if env.declaration != nil {
		study.Question = env.declaration.Question
	}
	if receipt.History != nil {
		study.PlanFile = receipt.History.PlanFile
		study.Provenance = newProvenance(receipt)
		study.VerifyCommand = formatVerifyCommand(study.PlanFile, receipt.GetRunID())
		study.NoNewData = hasNoNewData(receipt)
	}
	switch receipt.Status {
	case runlog.StatusWaiting:
		study.WaitsFor = receipt.Reason
	case runlog.StatusStopped:
		study.StoppedBy = receipt.Reason
	case runlog.StatusUnfinished:
		study.WaitsFor = "the rest of its calls"
	case runlog.StatusFailed:
		study.StoppedBy = "the plan ended in an error"
	}
	return study, nil
}

func hasNoNewData(receipt *runlog.Receipt) bool {
	return len(receipt.Calls) == 0 && len(receipt.Observations) == 0
}

// printOutcome prints the run's number, its wait reasons and the path of its report to standard error.
func (r *Run) printOutcome(receipt *runlog.Receipt) {
	stderr := r.Options.Stderr
	if r.env.frozenRun != nil {
		fmt.Fprintf(stderr, "plan %s, run %d: %s\n", runlog.ShortenID(receipt.PlanID), receipt.RunNumber, receipt.RegistrationStatus)
	}
	for _, reason := range r.Results.waitReasons {
		fmt.Fprintln(stderr, "waiting for", textfmt.EscapeControl(reason))
	}
	if len(r.Results.publishedResults) > 0 {
		fmt.Fprintln(stderr, "report:", vfs.FormatPath(filepath.Join(r.env.outputDirectory, "report.html")))
	}
}
