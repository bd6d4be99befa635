package plan

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"

	"evalsh/internal/runlog"
	"evalsh/internal/store"
	"evalsh/internal/vfs"
)

// The subdirectories of a store that --fresh uses.
const (
	freshDirectory    = "fresh"    // the calls of unfinished fresh runs
	replacedDirectory = "replaced" // a numbered store for each exploreDirectory that a fresh run replaced
)

// listExplorationDirectories returns the directories of storeRoot that may contain calls of no frozen run.
func listExplorationDirectories(storeRoot string) []string {
	directories := []string{filepath.Join(storeRoot, exploreDirectory)}
	for _, pattern := range []string{freshDirectory + "/*", replacedDirectory + "/*/" + exploreDirectory} {
		names, _ := fs.Glob(os.DirFS(storeRoot), pattern) // the pattern is valid
		for _, name := range names {
			directories = append(directories, filepath.Join(storeRoot, name))
		}
	}
	return directories
}

// checkFreshOptions returns an error if --fresh conflicts with the mode or another option.
func (e *environment) checkFreshOptions() error {
	switch {
	case !e.options.IsFresh:
		return nil
	case e.mode.IsFrozen:
		return errors.New("--fresh requires an unfrozen plan; pass --rerun REASON, which makes new calls and records the reason")
	case e.options.Dispatch.IsOffline:
		return errors.New("--fresh and --offline are mutually exclusive; pass one of them")
	}
	return nil
}

// getFreshDirectory returns the directory in which this run records its calls if it starts or resumes a fresh run, and
// otherwise "". A run resumes the unfinished fresh run of the same plan and arguments with or without --fresh, so that
// no answer is paid for twice and no analysis mixes old answers with new ones.
func (e *environment) getFreshDirectory() string {
	if e.mode.IsPrompt || e.mode.IsFrozen || e.options.Dispatch.IsOffline {
		return ""
	}
	id := sha256.Sum256(fmt.Appendf(nil, "%q %q", e.getPlanName(), e.options.Args))
	directory := filepath.Join(e.getStoreRoot(), freshDirectory, fmt.Sprintf("%x", id[:6]))
	if e.options.IsFresh || hasFreshCalls(directory) {
		return directory
	}
	return ""
}

func hasFreshCalls(directory string) bool {
	hasCalls, err := store.HasCalls(directory)
	return hasCalls || err != nil // the dispatcher reports an unreadable directory
}

// reportResumedFreshRun prints a message if the run continues an unfinished fresh run.
func (e *environment) reportResumedFreshRun() {
	if directory := e.getFreshDirectory(); directory != "" && hasFreshCalls(directory) {
		fmt.Fprintln(e.options.Stderr, "resuming the unfinished fresh run in", vfs.FormatPath(directory))
	}
}

// finishFreshRun replaces exploreDirectory with the directory of a fresh run, unless status is StatusUnfinished. It
// first copies the earlier calls that the run did not repeat, and moves the earlier directory below
// replacedDirectory. Each step leaves every call in a directory of the store, and the next run repeats the steps
// after a crash.
func (e *environment) finishFreshRun(ctx context.Context, status runlog.Status) error {
	directory := e.getFreshDirectory()
	if directory == "" || status == runlog.StatusUnfinished {
		return nil
	}
	e.options.IsFresh = false
	if !hasFreshCalls(directory) {
		return nil
	}
	earlier := filepath.Join(e.getStoreRoot(), exploreDirectory)
	if err := copyUnrepeatedCalls(ctx, earlier, directory); err != nil {
		return err
	}
	if err := e.archiveCalls(earlier); err != nil {
		return err
	}
	return os.Rename(directory, earlier)
}

// copyUnrepeatedCalls copies the calls in sourceDirectory whose keys are absent from targetDirectory.
func copyUnrepeatedCalls(ctx context.Context, sourceDirectory, targetDirectory string) error {
	target := store.New(targetDirectory)
	if err := errors.Join(runlog.SealCalls(ctx, sourceDirectory), target.RefreshIndex(ctx)); err != nil {
		return err
	}
	_, err := store.CopyCalls(ctx, sourceDirectory, targetDirectory, func(key store.Key) bool { return target.FindOutcome(key, "", true) == nil })
	return err
}

// archiveCalls moves directory, if it exists, into a new store below replacedDirectory.
func (e *environment) archiveCalls(directory string) error {
	if _, err := os.Lstat(directory); errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	archives := vfs.New(filepath.Join(e.getStoreRoot(), replacedDirectory))
	number := 1
	for archives.Exists(strconv.Itoa(number)) {
		number++
	}
	archive := archives.GetAbsolutePath(strconv.Itoa(number))
	if err := runlog.CreateDirectory(archive); err != nil {
		return err
	}
	if err := os.Rename(directory, filepath.Join(archive, exploreDirectory)); err != nil {
		return err
	}
	fmt.Fprintln(e.options.Stderr, "the earlier calls are in the store", vfs.FormatPath(archive))
	return nil
}
