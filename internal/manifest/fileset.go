package manifest

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"evalsh/internal/textfmt"
	"evalsh/internal/vfs"
)

// FileSet locates the files that are frozen with a plan. The names that its methods take and return are relative
// to Directory.
type FileSet struct {
	Directory *vfs.FS // the directory of PlanPath
	PlanPath  string  // relative to the working directory, or absolute
}

// GetStem returns the base name of the plan without the extension .star.
func (s FileSet) GetStem() string { return strings.TrimSuffix(filepath.Base(s.PlanPath), ".star") }

// GetManifestName returns the name of the plan's manifest.
func (s FileSet) GetManifestName() string { return s.GetStem() + ".sha256" }

// GetLibraryName returns the name of the directory of the plan's copies of embedded libraries.
func (s FileSet) GetLibraryName() string { return s.GetStem() + ".lib" }

// GetTestName returns the name of the test file for module, whether or not it exists.
func GetTestName(module string) string { return strings.TrimSuffix(module, ".star") + "_test.star" }

// FormatManifestPath formats the path of the manifest for a message.
func (s FileSet) FormatManifestPath() string {
	return vfs.FormatPath(s.Directory.GetAbsolutePath(s.GetManifestName()))
}

// HashFiles hashes the files in names and the expansion of inputs. It excludes the manifest, the files inside
// storeRoot, and the library copies that are not in names.
func (s FileSet) HashFiles(names, inputs []string, storeRoot string) (vfs.Hashes, error) {
	return s.Directory.HashPaths(slices.Concat(names, inputs), func(name string) bool {
		isUnusedLibrary := strings.HasPrefix(name, s.GetLibraryName()+"/") && !slices.Contains(names, name)
		isInStore := vfs.IsWithin(s.Directory.GetAbsolutePath(storeRoot), s.Directory.GetAbsolutePath(name))
		return name == s.GetManifestName() || isUnusedLibrary || isInStore
	})
}

// LoadManifest reads the plan's manifest and calls CheckUnchanged. It returns nil, nil if the plan is not frozen.
func (s FileSet) LoadManifest() (*Manifest, error) {
	m, err := s.ReadManifest()
	if m == nil {
		return nil, err
	}
	return m, s.CheckUnchanged(m)
}

// ReadManifest reads the plan's manifest without checking its files. It returns nil, nil if the plan is not frozen.
func (s FileSet) ReadManifest() (*Manifest, error) {
	text, err := s.Directory.ReadFile(s.GetManifestName())
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	m, err := ParseText(text)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", s.FormatManifestPath(), err)
	}
	return m, nil
}

// CheckUnchanged returns an error that lists the files that were modified, removed or added since m was created.
func (s FileSet) CheckUnchanged(m *Manifest) error {
	names := slices.Collect(maps.Keys(m.Files))
	for name := range m.Files {
		if strings.HasSuffix(name, ".star") {
			names = append(names, GetTestName(name))
		}
	}
	actual, err := s.HashFiles(append(names, filepath.Base(s.PlanPath)), m.Metadata.Inputs, m.Metadata.Store)
	if err != nil {
		return fmt.Errorf("%s: %w", s.FormatManifestPath(), err)
	}
	heading := s.PlanPath + " does not match its manifest " + s.FormatManifestPath()
	if err := textfmt.NewListError(heading, s.Directory.DescribeDifferences(m.Files, actual)); err != nil {
		return fmt.Errorf("%w\nrestore these files, freeze a new version, or pass --explore", err)
	}
	return nil
}

// CheckDeclaredPaths returns an error that wraps ErrEdited unless m's store and inputs equal those that the plan
// declares. Absolute paths are not compared, because their relative form depends on the plan's location.
func (s FileSet) CheckDeclaredPaths(m *Manifest, storeRoot string, inputs []string) error {
	declaredPaths := append([]string{storeRoot}, inputs...)
	frozenPaths := append([]string{m.Metadata.Store}, m.Metadata.Inputs...)
	isEqual := slices.EqualFunc(declaredPaths, frozenPaths, func(declared, frozen string) bool {
		return filepath.IsAbs(declared) || s.Directory.GetRelativePath(declared) == frozen
	})
	if !isEqual {
		return fmt.Errorf("%s: %w", s.FormatManifestPath(), ErrEdited)
	}
	return nil
}
