package plan

import (
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"evalsh/internal/digest"
	"evalsh/internal/interp"
	"evalsh/internal/manifest"
	"evalsh/internal/suggest"
	"evalsh/internal/vfs"
)

// source reads a plan's modules, and checks them against its manifest if it is frozen.
type source struct {
	directory   *vfs.FS // contains the plan
	fileSet     manifest.FileSet
	root        *os.Root // if not nil, the repository to which reads are confined
	library     fs.FS
	displayPath string // the plan in messages; for a restored version, the plan that the user named

	manifest         *manifest.Manifest // nil unless the plan is frozen
	params           manifest.Params    // the arguments of freeze
	pendingLibraries map[string][]byte  // library copies that FreezePlan has not written yet, by file name
}

func newSource(options Options, root *os.Root) *source {
	directory := vfs.NewConfined(root, filepath.Dir(options.File))
	fileSet := manifest.FileSet{Directory: directory, PlanPath: options.File}
	return &source{directory: directory, fileSet: fileSet, root: root, library: options.Library, displayPath: options.File}
}

// loadManifest sets s.manifest if the plan is frozen, and returns an error if its files have changed.
func (s *source) loadManifest() (err error) {
	s.manifest, err = s.fileSet.LoadManifest()
	if s.manifest != nil {
		s.params = s.manifest.Metadata.Params
	}
	return err
}

// getFrozenName returns the name of module's file in the manifest.
func (s *source) getFrozenName(module string) string {
	if name, isEmbedded := strings.CutPrefix(module, interp.Library); isEmbedded {
		return path.Join(s.fileSet.GetLibraryName(), name)
	}
	return s.directory.GetRelativePath(resolveArgumentPath(module))
}

// readModule returns the source of module. For a frozen plan, it must match its hash in the manifest.
func (s *source) readModule(module string) ([]byte, error) {
	frozenName := s.getFrozenName(module)
	if src, isPending := s.pendingLibraries[frozenName]; isPending {
		return src, nil
	}
	if s.manifest != nil {
		src, err := s.directory.ReadFile(frozenName)
		if err == nil && digest.ComputeHex(src) != s.manifest.Files[frozenName] {
			return nil, fmt.Errorf("%s is not listed in %s, or has changed; restore it, or freeze a new version", module, s.fileSet.GetManifestName())
		}
		return src, err
	}
	name, isEmbedded := strings.CutPrefix(module, interp.Library)
	if !isEmbedded {
		return vfs.New(".").ReadFile(module)
	}
	src, err := fs.ReadFile(s.library, name)
	if err != nil {
		knownNames, _ := fs.Glob(s.library, "*_v?.star") // the pattern is valid
		return nil, suggest.NewUnknownError("library", name, knownNames)
	}
	return src, nil
}

// listModules returns the plan and the transitive closure of its loads and their test files, and the subset of
// those that are test files.
func (s *source) listModules() (modules, testFiles []string, err error) {
	for queue := []string{s.fileSet.PlanPath}; len(queue) > 0; queue = queue[1:] {
		moduleInfo, err := interp.AnalyzeModule(queue[0], s.readModule)
		if err != nil {
			return nil, nil, err
		}
		for _, module := range moduleInfo.Modules {
			if slices.Contains(modules, module) {
				continue
			}
			modules = append(modules, module)
			testFile := manifest.GetTestName(module)
			if !strings.HasPrefix(module, interp.Library) && s.directory.Exists(s.getFrozenName(testFile)) {
				testFiles = append(testFiles, testFile)
				queue = append(queue, testFile)
			}
		}
	}
	return modules, testFiles, nil
}

// findRepository returns the nearest ancestor of planPath that contains .git. If there is none, it returns the
// working directory if that contains the plan, and otherwise the plan's directory.
func findRepository(planPath string) string {
	planDirectory := resolveArgumentPath(filepath.Dir(planPath))
	for directory := planDirectory; directory != filepath.Dir(directory); directory = filepath.Dir(directory) {
		if vfs.New(directory).Exists(".git") {
			return directory
		}
	}
	if workingDirectory := resolveArgumentPath("."); vfs.IsWithin(workingDirectory, planDirectory) {
		return workingDirectory
	}
	return planDirectory
}

// getPathInRepository returns the plan's path relative to its repository.
func (s *source) getPathInRepository() string {
	return vfs.New(findRepository(s.fileSet.PlanPath)).GetRelativePath(resolveArgumentPath(s.fileSet.PlanPath))
}
