package plan

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"evalsh/internal/digest"
	"evalsh/internal/manifest"
	"evalsh/internal/runlog"
	"evalsh/internal/textfmt"
	"evalsh/internal/vfs"
)

// maxArchivedBytes keeps an archived file below the size that git hosts accept.
const maxArchivedBytes = 32 << 20

// listSourceFiles returns the frozen and observed files of receipt, relative to the plan's directory.
func listSourceFiles(receipt *runlog.Receipt) vfs.Hashes {
	files := vfs.Hashes{}
	maps.Copy(files, receipt.Inputs)
	for _, observation := range receipt.Observations {
		maps.Copy(files, observation.Files)
	}
	return files
}

// archiveSources copies the files of receipt to the store, and recovers those that its other runs lack from
// the history of the repository. It omits a file that git ignores or that is outside the repository, because
// publishing the store would disclose it.
func (e *environment) archiveSources(ctx context.Context, receipt *runlog.Receipt) error {
	receipts := []*runlog.Receipt{receipt}
	for _, run := range runlog.ListRuns(e.getStoreRoot(), nil) {
		if run.IsFinished() {
			receipts = append(receipts, run.GetLastReceipt())
		}
	}
	archive := vfs.New(filepath.Join(e.getStoreRoot(), runlog.ArchiveDirectory))
	directory := e.source.directory
	repository := findRepository(e.source.fileSet.PlanPath)
	for _, receipt := range receipts {
		files := listSourceFiles(receipt)
		maps.DeleteFunc(files, func(name, hash string) bool {
			return archive.Exists(hash) || !vfs.IsWithin(repository, directory.GetAbsolutePath(name))
		})
		for _, name := range listIgnoredFiles(ctx, directory, slices.Collect(maps.Keys(files))) {
			delete(files, name)
		}
		for name, hash := range files {
			data, err := readSmallFile(repository, directory.GetAbsolutePath(name))
			if errors.Is(err, errors.ErrUnsupported) {
				continue
			}
			if err != nil || digest.ComputeHex(data) != hash {
				data = findCommittedFile(ctx, directory, name, hash)
			}
			if digest.ComputeHex(data) != hash || len(data) > maxArchivedBytes {
				continue
			}
			if err := archive.WriteFile(hash, data); err != nil {
				return err
			}
		}
	}
	return nil
}

// readSmallFile returns the contents of the file at path. It returns errors.ErrUnsupported if the file exceeds
// maxArchivedBytes or is not regular, and another error for a symbolic link to a file outside repository.
func readSmallFile(repository, path string) ([]byte, error) {
	if info, err := os.Stat(path); err == nil && (info.Size() > maxArchivedBytes || !info.Mode().IsRegular()) {
		return nil, errors.ErrUnsupported
	}
	root, err := os.OpenRoot(repository)
	if err != nil {
		return nil, err
	}
	defer root.Close()
	return vfs.NewConfined(root, repository).ReadFile(path)
}

// readStoredManifest returns the manifest of the one version in store whose id starts with prefix.
func readStoredManifest(store *vfs.FS, prefix string) (*manifest.Manifest, error) {
	if !regexp.MustCompile(`^[0-9a-f]{4,64}$`).MatchString(prefix) {
		return nil, fmt.Errorf("--version: got %q, expected 4 to 64 hexadecimal digits of a plan id", prefix)
	}
	names, _ := store.ExpandPath("*/" + runlog.ManifestFile) // an absent store has no version
	matches := map[string]*manifest.Manifest{}
	var versions []string
	for _, name := range names {
		version, _, _ := strings.Cut(path.Base(path.Dir(filepath.ToSlash(name))), "-")
		versions = append(versions, version)
		if !strings.HasPrefix(version, prefix[:min(len(prefix), len(version))]) {
			continue
		}
		text, err := store.ReadFile(name)
		if err != nil {
			return nil, err
		}
		stored, err := manifest.ParseText(text)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", vfs.FormatPath(store.GetAbsolutePath(name)), err)
		}
		if strings.HasPrefix(stored.ID, prefix) {
			matches[stored.ID] = stored
		}
	}
	if len(matches) != 1 {
		return nil, fmt.Errorf("--version: got %s, expected the prefix of exactly one version in %s: %q",
			prefix, vfs.FormatPath(store.GetAbsolutePath(".")), slices.Compact(versions))
	}
	return slices.Collect(maps.Values(matches))[0], nil
}

// restoreVersion writes the manifest and the frozen and observed files of a version into planDirectory, which must be
// inside the empty directory of targetRoot. It reads each file from the archive of store, or else from beside the plan.
func (s *source) restoreVersion(version *manifest.Manifest, store storeLocation, targetRoot string, planDirectory *vfs.FS) error {
	files := vfs.Hashes{}
	for _, run := range runlog.ListRuns(store.path, store.root) {
		if receipt := run.GetLastReceipt(); receipt != nil && receipt.PlanID == version.ID {
			maps.Copy(files, listSourceFiles(receipt))
		}
	}
	maps.Copy(files, version.Files)
	archive := vfs.NewConfined(store.root, filepath.Join(store.path, runlog.ArchiveDirectory))
	var missing []string
	for _, name := range slices.Sorted(maps.Keys(files)) {
		if !vfs.IsWithin(targetRoot, planDirectory.GetAbsolutePath(name)) {
			return fmt.Errorf("%s is not inside the plan's repository, which is the only directory that verify reads", name)
		}
		var err error
		if hash, _ := archive.HashFile(files[name]); hash == files[name] {
			err = runlog.CopyFile(archive, hash, planDirectory, name)
		} else if hash, _ := s.directory.HashFile(name); hash == files[name] {
			err = runlog.CopyFile(s.directory, name, planDirectory, name)
		} else {
			missing = append(missing, vfs.FormatPath(s.directory.GetAbsolutePath(name)))
		}
		if err != nil {
			return err
		}
	}
	if err := textfmt.NewListError("files of version "+runlog.ShortenID(version.ID)+" have changed, and its store has no copy", missing); err != nil {
		return fmt.Errorf("%w\nrestore them, as from the commit that added this version's directory to the store", err)
	}
	downloads, _ := s.directory.ExpandPath(downloadDirectory) // absent unless a plan has called download_file
	for _, name := range downloads {
		if err := runlog.CopyFile(s.directory, name, planDirectory, name); err != nil {
			return err
		}
	}
	return planDirectory.WriteFile(s.fileSet.GetManifestName(), version.Text)
}
