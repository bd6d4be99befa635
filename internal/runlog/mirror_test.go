package runlog

import (
	"context"
	"errors"
	"io"
	"maps"
	"os"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/google/go-cmp/cmp"

	"evalsh/internal/blob"
	"evalsh/internal/vfs"
)

type memoryObject struct {
	contents     []byte
	modifiedTime time.Time
}

// memoryBucket is a Bucket that fails each write whose name contains failingName, unless that is empty.
type memoryBucket struct {
	mutex       sync.Mutex
	objects     map[string]memoryObject
	failingName string
}

func newMemoryBucket() *memoryBucket { return &memoryBucket{objects: map[string]memoryObject{}} }

func (b *memoryBucket) ListObjects(_ context.Context, namePrefix string) (map[string]blob.Object, error) {
	b.mutex.Lock()
	defer b.mutex.Unlock()
	listing := map[string]blob.Object{}
	for name, object := range b.objects {
		if strings.HasPrefix(name, namePrefix) {
			listing[name] = blob.Object{Size: int64(len(object.contents)), ModifiedTime: object.modifiedTime}
		}
	}
	return listing, nil
}

func (b *memoryBucket) CopyObject(_ context.Context, name string, output io.Writer) error {
	b.mutex.Lock()
	defer b.mutex.Unlock()
	_, err := output.Write(b.objects[name].contents)
	return err
}

func (b *memoryBucket) PutObject(_ context.Context, name string, contents io.ReadSeeker, _ int64) error {
	b.mutex.Lock()
	defer b.mutex.Unlock()
	if b.failingName != "" && strings.Contains(name, b.failingName) {
		return errors.New("the service is unavailable")
	}
	data, err := io.ReadAll(contents)
	b.objects[name] = memoryObject{data, time.Now()}
	return err
}

const mirroredPlanID = "0123456789abcdef"

var sealedName = "calls/" + strings.Repeat("a", 64) + ".parquet"

// downloadRun downloads bucket to directory, as a new process does, and returns the first run.
func downloadRun(t *testing.T, bucket Bucket, directory string) (*Mirror, *FrozenRun) {
	t.Helper()
	mirror := NewMirror(bucket, directory)
	requireNoError(t, mirror.DownloadFiles(t.Context()))
	run, err := LoadRun(directory, mirroredPlanID, 1, nil)
	requireNoError(t, err)
	return mirror, run
}

// finishRun writes files, by name, and a receipt to run.
func finishRun(t *testing.T, run *FrozenRun, files map[string]string) {
	t.Helper()
	requireNoError(t, run.InitDirectory([]byte("manifest")))
	for name, text := range files {
		requireNoError(t, run.Directory.WriteFile(name, []byte(text)))
	}
	outputs, err := run.HashOutputs()
	requireNoError(t, err)
	requireNoError(t, run.AddReceipt(&Receipt{Format: ReceiptFormat, Outputs: outputs}))
}

func TestMirror_UpdatesResultsAndPreservesEdits(t *testing.T) {
	bucket := newMemoryBucket()
	firstMirror, first := downloadRun(t, bucket, t.TempDir())
	finishRun(t, first, map[string]string{"results/a.txt": "a1", "results/b.txt": "b1", "results/audit.csv": "blank"})
	requireNoError(t, firstMirror.UploadAllFiles(t.Context()))

	secondDirectory := t.TempDir()
	_, second := downloadRun(t, bucket, secondDirectory)
	requireNoError(t, second.Directory.WriteFile("results/audit.csv", []byte("labelled")))
	requireNoError(t, first.ArchiveResult("b"))
	finishRun(t, first, map[string]string{"results/a.txt": "a2"})
	requireNoError(t, firstMirror.UploadAllFiles(t.Context()))

	for directory, expectedSheet := range map[string]string{secondDirectory: "labelled", t.TempDir(): "blank"} {
		_, run := downloadRun(t, bucket, directory)
		hashes, err := run.HashOutputs()
		requireNoError(t, err)
		got := map[string]string{}
		for name := range hashes {
			text, err := run.Directory.ReadFile(name)
			requireNoError(t, err)
			got[name] = string(text)
		}
		expected := map[string]string{ManifestFile: "manifest", "results/a.txt": "a2", "results/audit.csv": expectedSheet, "superseded/001/b.txt": "b1"}
		if diff := cmp.Diff(expected, got); diff != "" {
			t.Errorf("result (-expected +actual):\n%s", diff)
		}
	}
}

func TestMirror_UploadsReceiptOnlyAfterItsFiles(t *testing.T) {
	for _, failingName := range []string{"calls/", "results/", ManifestFile} {
		bucket := newMemoryBucket()
		mirror, run := downloadRun(t, bucket, t.TempDir())
		finishRun(t, run, map[string]string{sealedName: "", "calls/journal-A.jsonl": "", "calls/.work/lock": "", "results/a.txt": "a"})
		bucket.failingName = failingName
		if err := mirror.UploadAllFiles(t.Context()); err == nil || len(findLastReceipts(slices.Collect(maps.Keys(bucket.objects)))) > 0 {
			t.Errorf("%s: got %v and %v, expected an error and no receipt", failingName, err, bucket.objects)
		}
		bucket.failingName = ""
		requireNoError(t, mirror.UploadAllFiles(t.Context()))
		if len(bucket.objects) != 4 {
			t.Errorf("%s: got %v, expected the calls, manifest, result and receipt", failingName, bucket.objects)
		}
	}
}

func TestMirror_IgnoresUnrelatedAndNonLocalNames(t *testing.T) {
	bucket := newMemoryBucket()
	for _, name := range []string{"explore/" + sealedName, "explore/", "explore/../../escaped", "../" + ManifestFile, "photos/a.png", "notes.txt"} {
		bucket.objects[name] = memoryObject{}
	}
	parent := t.TempDir()
	requireNoError(t, os.Mkdir(parent+"/store", 0o777))
	downloadRun(t, bucket, parent+"/store")
	got, err := vfs.New(parent).ExpandPath(".")
	requireNoError(t, err)
	if diff := cmp.Diff([]string{"store/explore/" + sealedName}, got); diff != "" {
		t.Errorf("result (-expected +actual):\n%s", diff)
	}
}

func TestLease_ExcludesOwnersOfSameCalls(t *testing.T) {
	for name, c := range map[string]struct {
		owner                  string
		shardIndex, shardCount int
		age                    time.Duration
		isReleased, expected   bool
	}{
		"same shard":             {"b", 0, 4, 0, false, false},
		"same shard, from 1":     {"b", 4, 4, 0, false, false},
		"other shard count":      {"b", 1, 8, 0, false, false},
		"no shard":               {"b", 0, 0, 0, false, false},
		"peer shard":             {"b", 1, 4, 0, false, true},
		"same owner":             {"a", 0, 0, 0, false, true},
		"released":               {"b", 0, 4, 0, true, true},
		"just before it expires": {"b", 0, 4, LeaseDuration - time.Second, false, false},
		"expired":                {"b", 0, 4, LeaseDuration, false, true},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				bucket := newMemoryBucket()
				first := NewLease(bucket, "a", 0, 4)
				requireNoError(t, first.RenewLease(t.Context()))
				if c.isReleased {
					requireNoError(t, first.ReleaseLease(t.Context()))
				}
				time.Sleep(c.age)
				if got, err := NewLease(bucket, c.owner, c.shardIndex, c.shardCount).TryAcquireLease(t.Context()); err != nil || got != c.expected {
					t.Errorf("got %v, %v, expected %v", got, err, c.expected)
				}
			})
		})
	}
}
