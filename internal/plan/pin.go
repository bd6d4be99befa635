package plan

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"os/exec"
	"slices"
	"strings"

	"evalsh/internal/manifest"
	"evalsh/internal/runlog"
	"evalsh/internal/textfmt"
	"evalsh/internal/vfs"
)

// AddPin forbids new calls unless the repository equals commit, except for the paths in exclude.
// It returns an error after the first model call.
func (r *Run) AddPin(commit string, exclude []string) error {
	if r.dispatcher != nil {
		return errors.New("must be called before the first model call; move it directly below plan()")
	}
	r.pins = append(r.pins, runlog.Pin{Commit: commit, ExcludedPaths: exclude})
	return nil
}

// checkPins sets ChangedPaths in every pin, and returns an error for the first one that is not satisfied.
func (r *Run) checkPins(ctx context.Context) error {
	r.hasCheckedPins = true
	var firstErr error
	for i, pin := range r.pins {
		changedPaths, err := r.env.listChangedPaths(ctx, pin)
		if err != nil {
			changedPaths = []string{err.Error()}
		}
		r.pins[i].ChangedPaths = changedPaths
		firstErr = cmp.Or(firstErr, textfmt.NewListError("the repository differs from pinned commit "+pin.Commit, changedPaths))
	}
	return firstErr
}

// listChangedPaths returns the committed, uncommitted and untracked paths that differ from pin.Commit. It omits the
// plan's own files, which cannot be part of the commit that they name.
func (e *environment) listChangedPaths(ctx context.Context, pin runlog.Pin) ([]string, error) {
	planDirectory := e.source.directory
	pathToRoot, err := runGit(ctx, planDirectory.GetAbsolutePath("."), "rev-parse", "--show-cdup")
	if err != nil {
		return nil, err
	}
	rootPath := planDirectory.GetAbsolutePath(strings.TrimSpace(pathToRoot))
	tracked, err := runGit(ctx, rootPath, "diff", "--name-only", "--no-renames", "-z", "--end-of-options", pin.Commit, "--")
	if err != nil {
		return nil, err
	}
	untracked, err := runGit(ctx, rootPath, "ls-files", "--others", "--exclude-standard", "-z")
	if err != nil {
		return nil, err
	}
	repository := vfs.New(rootPath)
	fileSet := e.source.fileSet
	excludedPaths := []string{e.getStoreRoot(), e.outputDirectory}
	for _, name := range []string{fileSet.GetStem() + ".star", manifest.GetTestName(fileSet.GetStem()), fileSet.GetManifestName(), fileSet.GetLibraryName()} {
		excludedPaths = append(excludedPaths, planDirectory.GetAbsolutePath(name))
	}
	for _, name := range pin.ExcludedPaths {
		base := repository
		if planDirectory.Exists(name) {
			base = planDirectory
		}
		excludedPaths = append(excludedPaths, base.GetAbsolutePath(name))
	}
	return slices.DeleteFunc(strings.Split(tracked+untracked, "\x00"), func(name string) bool {
		containsName := func(excluded string) bool { return vfs.IsWithin(excluded, repository.GetAbsolutePath(name)) }
		return name == "" || slices.ContainsFunc(excludedPaths, containsName)
	}), nil
}

// getHeadCommit returns the HEAD commit of the repository that contains directory, or "" if there is none.
func getHeadCommit(ctx context.Context, directory string) string {
	commit, _ := runGit(ctx, directory, "rev-parse", "--verify", "HEAD")
	return strings.TrimSpace(commit)
}

// runGit runs git with args in directory, and returns its standard output.
func runGit(ctx context.Context, directory string, args ...string) (string, error) {
	var stderr bytes.Buffer
	cmd := exec.CommandContext(ctx, "git", append([]string{"-c", "core.fsmonitor=false", "--no-optional-locks"}, args...)...)
	cmd.Dir = directory
	cmd.Stderr = &stderr
	output, err := cmd.Output()
	if err != nil {
		return "", fmt.Errorf("git %s: %s (%w)", args[0], bytes.TrimSpace(stderr.Bytes()), err)
	}
	return string(output), nil
}
