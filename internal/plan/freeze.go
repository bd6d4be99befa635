package plan

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"evalsh/internal/digest"
	"evalsh/internal/interp"
	"evalsh/internal/manifest"
	"evalsh/internal/runlog"
	"evalsh/internal/textfmt"
	"evalsh/internal/vfs"
)

// FreezePlan writes the plan's manifest and library copies. It writes nothing if the plan's tests fail under them.
func FreezePlan(ctx context.Context, options Options) error {
	planSource := newSource(options, nil)
	planSource.setParams(options.Args)
	if err := newRun(options, planSource).Inputs.checkArgs(); err != nil {
		return err
	}
	options.Args = nil
	r := newSilentRun(options, planSource)
	err := r.runTemporarily(temporaryRun{shouldEndAtDeclaration: true}, func() error {
		r.Files.DisableWrites(errors.New("plan() must be called before any write; move it to the top of the file"))
		return r.ExecPlan(ctx, options.NewSession(r))
	})
	declaration := r.env.declaration
	if declaration == nil {
		if err == nil || errors.Is(err, errTemporaryRunEnded) {
			return fmt.Errorf("cannot freeze %s: it must call plan(name, inputs = [...]) before any model call", options.File)
		}
		return err
	}
	if err := planSource.buildManifest(declaration, options.ShouldKeepCalls); err != nil {
		return err
	}
	if _, err := newRun(options, planSource).RunTests(ctx); err != nil {
		return fmt.Errorf("not frozen, as %w", err)
	}
	if err := checkDownloadHashes(ctx, options, planSource); err != nil {
		return err
	}
	planManifest := planSource.manifest
	historyMessage := r.describeEarlierData(ctx)
	if options.TimestampURL != "" {
		token, err := storeToken(ctx, options.TimestampURL, r.env.openDeclaredStore(), planManifest.ID)
		if err != nil {
			return err
		}
		historyMessage += "timestamp: " + describeToken(token) + "\n"
	}
	storeMessage, err := initStore(ctx, r.env.getStoreRoot(), planManifest)
	if err != nil {
		return err
	}
	if err := planSource.writeFrozenFiles(); err != nil {
		return err
	}
	fmt.Fprintf(options.Stdout, "frozen: %s, %s\nplan id: %s\n%s",
		planSource.fileSet.FormatManifestPath(), textfmt.FormatCount(len(planManifest.Files), "file"), planManifest.ID, storeMessage+textfmt.EscapeControl(historyMessage))
	if path := planSource.findUnportablePath(declaration); path != "" {
		fmt.Fprintf(options.Stderr, "%s is absolute or lies outside %s, so evalsh verify will fail in a copy of that directory\n", path, findRepository(options.File))
	}
	return nil
}

// buildManifest hashes the plan's modules and inputs, and sets s.manifest and s.pendingLibraries.
func (s *source) buildManifest(declaration *Declaration, keepCalls bool) error {
	modules, _, err := s.listModules()
	if err != nil {
		return err
	}
	metadata := manifest.Metadata{
		BuiltinsVersion: manifest.BuiltinsVersion,
		Store:           s.directory.GetRelativePath(declaration.getStorePath()),
		IsReanalysis:    keepCalls,
		Params:          s.params,
	}
	for _, input := range declaration.Inputs {
		if _, err := s.directory.ExpandPath(input); err != nil {
			return fmt.Errorf("inputs: %w", err)
		}
		metadata.Inputs = append(metadata.Inputs, s.directory.GetRelativePath(input))
	}
	hashes, err := s.fileSet.HashFiles(nil, declaration.Inputs, declaration.getStorePath())
	if err != nil {
		return err
	}
	libraries := map[string][]byte{}
	for _, module := range modules {
		src, err := s.readModule(module)
		if err != nil {
			return err
		}
		hashes[s.getFrozenName(module)] = digest.ComputeHex(src)
		if strings.HasPrefix(module, interp.Library) {
			libraries[s.getFrozenName(module)] = src
		}
	}
	s.pendingLibraries = libraries
	s.manifest, err = manifest.New(metadata, hashes)
	return err
}

// initStore copies recorded calls into the first run of a re-analysis. It returns a message, possibly empty, that
// states which recorded calls the frozen plan will use.
func initStore(ctx context.Context, storeRoot string, planManifest *manifest.Manifest) (message string, err error) {
	if runlog.CountRuns(storeRoot, planManifest.ID) > 0 {
		return "This version is already in the store, so running it resumes its latest run.\n", nil
	}
	directories, err := runlog.ListCallDirectories(storeRoot)
	keepsCalls := planManifest.Metadata.IsReanalysis
	switch {
	case err != nil, !keepsCalls && len(directories) == 0:
		return "", err
	case !keepsCalls:
		return fmt.Sprintf("The calls in %s stay there, and this version will make its own. To reuse them, as a re-analysis, freeze with --keep-calls.\n", vfs.FormatPath(storeRoot)), nil
	case len(directories) == 0:
		return "", fmt.Errorf("--keep-calls: found no calls in %s; omit the flag, or pass --store", vfs.FormatPath(storeRoot))
	}
	directories, err = runlog.SelectReanalysisSources(directories)
	if err != nil {
		return "", err
	}
	var displayPaths []string
	for _, directory := range directories {
		if err := runlog.CopyAllCalls(ctx, directory, runlog.GetRunDirectory(storeRoot, planManifest.ID, 1)); err != nil {
			return "", err
		}
		displayPaths = append(displayPaths, vfs.FormatPath(directory))
	}
	return fmt.Sprintf("It reuses the calls in %s, made before freezing, so its results are labelled a re-analysis.\n", strings.Join(displayPaths, " and ")), nil
}

// writeFrozenFiles writes s.pendingLibraries, and then the manifest.
func (s *source) writeFrozenFiles() error {
	for name, src := range s.pendingLibraries {
		if err := s.directory.WriteFile(name, src); err != nil {
			return err
		}
	}
	return s.directory.WriteFile(s.fileSet.GetManifestName(), s.manifest.Text)
}

// findUnportablePath returns a path of the frozen plan that is absolute or outside its repository, or "".
func (s *source) findUnportablePath(declaration *Declaration) string {
	repository := findRepository(s.fileSet.PlanPath)
	for _, path := range slices.Concat(declaration.Inputs, []string{declaration.getStorePath()}, slices.Sorted(maps.Keys(s.manifest.Files))) {
		if filepath.IsAbs(path) || !vfs.IsWithin(repository, s.directory.GetAbsolutePath(path)) {
			return path
		}
	}
	return ""
}
