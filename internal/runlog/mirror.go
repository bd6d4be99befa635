package runlog

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"evalsh/internal/blob"
	"evalsh/internal/store"
	"evalsh/internal/vfs"
)

const maxConcurrentTransfers = 8

// Bucket is the part of blob.Bucket that a Mirror and a Lease use.
type Bucket interface {
	ListObjects(ctx context.Context, namePrefix string) (map[string]blob.Object, error)
	CopyObject(ctx context.Context, name string, output io.Writer) error
	PutObject(ctx context.Context, name string, contents io.ReadSeeker, size int64) error
}

// Mirror copies files between a store in a bucket and a local directory with the same layout, and never deletes an object.
//
// Only results are mutable, and the latest receipt of a run lists their current versions. Every other file is copied
// if the other side lacks it. A receipt is uploaded after the files that it lists. Journals are not copied.
type Mirror struct {
	bucket     Bucket
	directory  *vfs.FS
	isInBucket map[string]bool // by file name
}

// NewMirror returns the mirror of bucket in directory, which need not exist.
func NewMirror(bucket Bucket, directory string) *Mirror {
	return &Mirror{bucket: bucket, directory: vfs.New(directory), isInBucket: map[string]bool{}}
}

// DownloadFiles lists the bucket, and downloads the files that the directory lacks or has an earlier version of.
func (m *Mirror) DownloadFiles(ctx context.Context) error {
	names, err := listStoreFiles(func() ([]string, error) {
		objects, err := m.bucket.ListObjects(ctx, "")
		return slices.Collect(maps.Keys(objects)), err
	})
	if err != nil {
		return err
	}
	for _, name := range names {
		m.isInBucket[name] = true
	}
	missing := slices.DeleteFunc(slices.Clone(names), func(name string) bool { return isResult(name) || m.directory.Exists(name) })
	if err := transferFiles(ctx, missing, m.downloadFile); err != nil {
		return err
	}
	for runName := range findLastReceipts(names) {
		if err := m.updateResults(ctx, runName); err != nil {
			return err
		}
	}
	return nil
}

// updateResults makes the local results of a run match its latest receipt. It preserves a file that no receipt lists
// with its current hash, such as an audit sheet that the user has edited.
func (m *Mirror) updateResults(ctx context.Context, runName string) error {
	runDirectory := vfs.New(m.directory.GetAbsolutePath(runName))
	receipts, err := readReceipts(runDirectory)
	if err != nil || len(receipts) == 0 {
		return err
	}
	localHashes, err := runDirectory.HashPaths([]string{ResultsDirectory}, nil)
	if err != nil {
		return err
	}
	latestHashes := receipts[len(receipts)-1].Outputs
	isOutdated := func(name string) bool {
		hash := localHashes[name]
		return hash != latestHashes[name] && slices.ContainsFunc(receipts, func(r *Receipt) bool { return r.Outputs[name] == hash })
	}
	var required []string
	for name := range latestHashes {
		objectName := path.Join(runName, name)
		if isResult(objectName) && m.isInBucket[objectName] && (localHashes[name] == "" || isOutdated(name)) {
			required = append(required, objectName)
		}
	}
	for name, hash := range localHashes {
		isArchived := slices.Contains(slices.Collect(maps.Values(latestHashes)), hash)
		if latestHashes[name] == "" && isOutdated(name) && isArchived {
			err = errors.Join(err, os.Remove(runDirectory.GetAbsolutePath(name)))
		}
	}
	return errors.Join(err, transferFiles(ctx, required, m.downloadFile))
}

// UploadCalls uploads the files that the bucket lacks, except results and receipts. A run may be in progress.
func (m *Mirror) UploadCalls(ctx context.Context) error {
	names, err := listStoreFiles(m.listLocalFiles)
	if err != nil {
		return err
	}
	return m.uploadFiles(ctx, slices.DeleteFunc(names, func(name string) bool { return m.isInBucket[name] || isResult(name) || isReceipt(name) }))
}

// UploadAllFiles uploads the files that the bucket lacks, and the results of each run whose latest receipt it lacks.
func (m *Mirror) UploadAllFiles(ctx context.Context) error {
	names, err := listStoreFiles(m.listLocalFiles)
	if err != nil {
		return err
	}
	lastReceipts := findLastReceipts(names)
	return m.uploadFiles(ctx, slices.DeleteFunc(names, func(name string) bool {
		lastReceipt, hasReceipt := lastReceipts[getRunName(name)]
		isNewResult := isResult(name) && hasReceipt && !m.isInBucket[lastReceipt]
		return m.isInBucket[name] && !isNewResult
	}))
}

func (m *Mirror) uploadFiles(ctx context.Context, names []string) error {
	if err := transferFiles(ctx, names, m.uploadFile); err != nil {
		return err
	}
	for _, name := range names {
		m.isInBucket[name] = true
	}
	return nil
}

func (m *Mirror) uploadFile(ctx context.Context, name string) error {
	file, err := m.directory.Open(name)
	if err != nil {
		return err
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return err
	}
	return m.bucket.PutObject(ctx, name, file, info.Size())
}

func (m *Mirror) downloadFile(ctx context.Context, name string) error {
	return vfs.WriteAtomic(m.directory.GetAbsolutePath(name), func(w io.Writer) error { return m.bucket.CopyObject(ctx, name, w) })
}

func (m *Mirror) listLocalFiles() ([]string, error) {
	names, err := m.directory.ExpandPath(".")
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	return names, err
}

// transferFiles calls transfer with each of the sorted names: concurrently for all but the receipts, then for the receipts in order.
func transferFiles(ctx context.Context, names []string, transfer func(ctx context.Context, name string) error) error {
	group, groupContext := errgroup.WithContext(ctx)
	group.SetLimit(maxConcurrentTransfers)
	for _, name := range names {
		if !isReceipt(name) {
			group.Go(func() error { return transfer(groupContext, name) })
		}
	}
	err := group.Wait()
	for _, name := range names {
		if err == nil && isReceipt(name) {
			err = transfer(ctx, name)
		}
	}
	return err
}

// listStoreFiles returns the sorted names from listNames that are copied. A listing is not a snapshot, so it lists twice
// and omits the receipts that the first listing lacks: the result then contains every file that its receipts list.
func listStoreFiles(listNames func() ([]string, error)) ([]string, error) {
	earlierNames, err := listNames()
	if err != nil {
		return nil, err
	}
	earlierReceipts := slices.DeleteFunc(earlierNames, func(name string) bool { return !isReceipt(name) })
	names, err := listNames()
	if err != nil {
		return nil, err
	}
	isRun := map[string]bool{} // a prefix may contain unrelated objects
	for _, name := range names {
		runName, nameInRun, _ := strings.Cut(name, "/")
		isRun[runName] = isRun[runName] || nameInRun == ManifestFile || store.IsSealedPath(nameInRun) || runName == ArchiveDirectory
	}
	names = slices.DeleteFunc(names, func(name string) bool {
		_, localizeErr := filepath.Localize(name)
		_, nameInRun, _ := strings.Cut(name, "/")
		isTemporary := strings.HasPrefix(path.Base(name), ".") && strings.HasSuffix(name, ".tmp")
		return localizeErr != nil || !isRun[getRunName(name)] || isTemporary || store.IsWriterPath(nameInRun) ||
			isReceipt(name) && !slices.Contains(earlierReceipts, name)
	})
	slices.Sort(names)
	return names, nil
}

// findLastReceipts maps the name of each run to its last receipt in the sorted names.
func findLastReceipts(names []string) map[string]string {
	lastReceipts := map[string]string{}
	for _, name := range names {
		if isReceipt(name) {
			lastReceipts[getRunName(name)] = name
		}
	}
	return lastReceipts
}

func getRunName(name string) string {
	runName, _, _ := strings.Cut(name, "/")
	return runName
}

func isResult(name string) bool {
	return strings.HasPrefix(name, getRunName(name)+"/"+ResultsDirectory+"/")
}

func isReceipt(name string) bool {
	return strings.HasPrefix(name, getRunName(name)+"/"+receiptsDirectory+"/")
}
