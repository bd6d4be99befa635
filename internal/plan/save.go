package plan

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"evalsh/internal/interp"
	"evalsh/internal/runlog"
	"evalsh/internal/store"
	"evalsh/internal/vfs"
)

// SaveScript writes statements, which succeeded at the prompt, as a new plan at path, and copies their calls to
// that plan's store. It returns an error if path exists.
func (r *Run) SaveScript(ctx context.Context, path string, statements []interp.Statement) error {
	if err := r.Tasks.WaitForTasks(); err != nil {
		return err
	}
	if r.env.mode.IsFrozen {
		return errors.New("a frozen plan cannot save another plan; call save() at the prompt")
	}
	name, isStar := strings.CutSuffix(filepath.Base(path), ".star")
	if !isStar {
		return fmt.Errorf("path: got %q, expected the extension .star", path)
	}
	if r.Files.Exists(path) {
		return fmt.Errorf("%s exists, and is never overwritten; choose another name", path)
	}
	d := Declaration{Name: name}
	planDirectory := vfs.New(filepath.Dir(r.Files.GetAbsolutePath(path)))
	if r.env.declaration != nil {
		d = *r.env.declaration
		d.Store = planDirectory.GetRelativePath(r.Files.GetAbsolutePath(d.getStorePath()))
	}
	if r.env.mode.ContinuesPlan {
		d.Name = name // otherwise both plans would write the same report
	}
	readPaths, writtenPaths := r.Files.ListAccessed()
	readPaths = slices.DeleteFunc(readPaths, isDownloadedFile)
	d.Inputs = slices.DeleteFunc(slices.Concat(d.Inputs, readPaths), func(input string) bool { return slices.Contains(writtenPaths, input) })
	rebasedPaths, err := r.rebasePaths(planDirectory, slices.Concat(readPaths, writtenPaths), statements)
	if err != nil {
		return err
	}
	for i, input := range d.Inputs {
		d.Inputs[i] = planDirectory.GetRelativePath(r.Files.GetAbsolutePath(input))
	}
	if err := r.Files.WriteFile(path, []byte(d.formatStatement()+"\n\n"+interp.BuildScript(statements, rebasedPaths))); err != nil {
		return err
	}
	fmt.Fprintf(r.Options.Stderr, "saved; run it with: evalsh run %s\n", vfs.FormatPath(r.Files.GetAbsolutePath(path)))
	return r.copySessionCalls(ctx, filepath.Join(planDirectory.GetAbsolutePath(d.getStorePath()), exploreDirectory))
}

// copySessionCalls copies the calls that this session sent or replayed to targetDirectory. The other calls in the
// prompt's store belong to other sessions, and must not be published with the plan's store.
func (r *Run) copySessionCalls(ctx context.Context, targetDirectory string) error {
	for _, dispatcher := range r.allDispatchers {
		sourceDirectory := dispatcher.GetStoreDirectory()
		if sourceDirectory == targetDirectory {
			continue
		}
		if err := runlog.SealCalls(ctx, sourceDirectory); err != nil {
			return err
		}
		keys := dispatcher.GetUsedKeys()
		count, err := store.CopyCalls(ctx, sourceDirectory, targetDirectory, func(key store.Key) bool { return keys[key] })
		if err != nil {
			return err
		}
		if count > 0 {
			fmt.Fprintf(r.Options.Stderr, "copied this session's calls from %s to %s\n", vfs.FormatPath(sourceDirectory), vfs.FormatPath(targetDirectory))
		}
	}
	return nil
}

// rebasePaths maps each relative path in paths, and each loaded module, to its equivalent relative to planDirectory.
// It returns an error for a path that is not a string literal in statements.
func (r *Run) rebasePaths(planDirectory *vfs.FS, paths []string, statements []interp.Statement) (map[string]string, error) {
	rebasedPaths := map[string]string{}
	if planDirectory.GetAbsolutePath(".") == r.Files.GetAbsolutePath(".") {
		return rebasedPaths, nil
	}
	for _, s := range statements {
		if strings.HasPrefix(s.Text, "load(") && !strings.HasPrefix(s.Strings[0], interp.Library) {
			paths = append(paths, s.Strings[0])
		}
	}
	for _, path := range paths {
		if filepath.IsAbs(path) {
			continue
		}
		if !slices.ContainsFunc(statements, func(s interp.Statement) bool { return slices.Contains(s.Strings, path) }) {
			return nil, fmt.Errorf("cannot rebase the path %s, which is not a string literal; save the plan in the current directory", path)
		}
		rebasedPaths[path] = planDirectory.GetRelativePath(r.Files.GetAbsolutePath(path))
	}
	return rebasedPaths, nil
}

// formatStatement returns the Starlark call of plan() that is equivalent to d.
func (d *Declaration) formatStatement() string {
	inputs := slices.Compact(slices.Sorted(slices.Values(d.Inputs)))
	for i, input := range inputs {
		inputs[i] = interp.QuoteString(input)
	}
	args := []string{interp.QuoteString(d.Name), "inputs = [" + strings.Join(inputs, ", ") + "]"}
	if d.BudgetUSD != nil {
		args = append(args, fmt.Sprint("budget_usd = ", *d.BudgetUSD))
	}
	if d.Store != "" {
		args = append(args, "store = "+interp.QuoteString(d.Store))
	}
	if d.Question != "" {
		args = append(args, "question = "+interp.QuoteString(d.Question))
	}
	return "plan(" + strings.Join(args, ", ") + ")"
}
