package plan

import (
	"os"
	"path/filepath"

	"evalsh/internal/report"
	"evalsh/internal/runlog"
	"evalsh/internal/vfs"
)

// exploreDirectory is the subdirectory of a store for the calls that belong to no frozen run.
const exploreDirectory = "explore"

// environment is the state that a Run shares with its Inputs and Results: mode, file access and directories.
type environment struct {
	options *Options
	mode    Mode
	source  *source
	files   *vfs.FS
	tasks   *TaskQueue
	policy  *vfs.AccessPolicy // nil unless the plan is frozen

	allowsDownloads bool // false for verify and --offline

	declaration      *Declaration      // nil before plan()
	frozenRun        *runlog.FrozenRun // nil before a frozen plan's plan()
	temporaryRun     *temporaryRun     // nil outside runTemporarily
	outputDirectory  string            // empty before the first side effect
	storeConfinement *os.Root          // for verify, the directory to which reads of the store are confined
	hasForeignCalls  bool              // frozenRun contains answers to calls that its plan did not make
}

func (e *environment) getPlanName() string {
	switch {
	case e.declaration != nil:
		return e.declaration.Name
	case e.mode.IsPrompt:
		return "prompt"
	}
	return e.source.fileSet.GetStem()
}

// getStoreRoot returns the absolute path of the store, which contains exploreDirectory and each frozen run.
func (e *environment) getStoreRoot() string {
	switch {
	case e.options.Store != "":
		return resolveArgumentPath(e.options.Store)
	case e.declaration != nil:
		return e.files.GetAbsolutePath(e.declaration.getStorePath())
	}
	return filepath.Join(runlog.GetScratchDirectory(), "store")
}

// getCallsDirectory returns the subdirectory of the store in which this run records its calls.
func (e *environment) getCallsDirectory() string {
	if e.frozenRun != nil {
		return e.frozenRun.GetPath()
	}
	if directory := e.getFreshDirectory(); directory != "" {
		return directory
	}
	return filepath.Join(e.getStoreRoot(), exploreDirectory)
}

// getExportDirectory returns the directory outside the store that receives receipt.json and an unfrozen run's results.
func (e *environment) getExportDirectory() string {
	if e.options.OutputDirectory != "" {
		return resolveArgumentPath(e.options.OutputDirectory)
	}
	name := e.getPlanName()
	if e.mode.IsExploratory {
		name += "-exploratory"
	}
	return filepath.Join(runlog.GetScratchDirectory(), "out", name)
}

// initOutputDirectory sets e.outputDirectory if it is empty, and allows a frozen plan to write there.
func (e *environment) initOutputDirectory() {
	switch {
	case e.outputDirectory != "":
		return
	case e.temporaryRun != nil:
		e.outputDirectory = e.temporaryRun.directory
	case e.frozenRun != nil && !e.mode.IsDryRun:
		e.outputDirectory = e.frozenRun.GetResultsPath()
	default:
		e.outputDirectory = e.getExportDirectory()
	}
	if e.policy != nil {
		e.policy.AllowWriting(e.outputDirectory)
	}
}

// protectOutputs makes a write inside --out fail if it would replace a file that the last run there did not write.
// It checks the reports immediately, so that a conflict is reported before any call.
func (e *environment) protectOutputs() error {
	if e.options.OutputDirectory == "" || e.mode.IsPrompt {
		return nil
	}
	directory, err := runlog.OpenOutputDirectory(e.getExportDirectory())
	if err != nil {
		return err
	}
	if !e.mode.IsFrozen { // a frozen run writes to its store, and exportResults checks the copies
		e.files.ProtectFiles(directory.CheckReplaceable)
	}
	return directory.CheckReportsReplaceable()
}

func (e *environment) getRegistrationStatus() report.RegistrationStatus {
	switch {
	case e.mode.IsExploratory:
		return report.Exploratory
	case e.frozenRun == nil:
		return report.NotFrozen
	case e.source.manifest.Metadata.IsReanalysis || e.hasForeignCalls:
		return report.Reanalysis
	case e.frozenRun.Number > 1 || e.frozenRun.RerunReason != "":
		return report.Rerun
	}
	return report.Frozen
}

// registrationStatusNames are the values of a receipt's "standing" field.
var registrationStatusNames = map[report.RegistrationStatus]string{
	report.NotFrozen:   "not frozen",
	report.Exploratory: "exploratory",
	report.Frozen:      "frozen",
	report.Reanalysis:  "re-analysis",
	report.Rerun:       "rerun",
}

// resolveArgumentPath returns the absolute form of a path that is relative to the working directory.
func resolveArgumentPath(path string) string { return vfs.New(".").GetAbsolutePath(path) }
