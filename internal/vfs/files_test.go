package vfs

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

// newTestFS returns a temporary directory in which each file of names contains its name and a line feed.
func newTestFS(t *testing.T, names ...string) *FS {
	t.Helper()
	directory := t.TempDir()
	for _, name := range names {
		if err := New(directory).WriteFile(name, []byte(name+"\n")); err != nil {
			t.Fatal(err)
		}
	}
	return New(directory)
}

func TestExpandPath_ListsSortedFilesWithoutIgnoredOnes(t *testing.T) {
	files := newTestFS(t, "data/b.csv", "data/a.txt", "data/sub/c.csv", "data/.git/HEAD", "data/.DS_Store")
	for path, expected := range map[string][]string{
		"data":          {"data/a.txt", "data/b.csv", "data/sub/c.csv"},
		"data/**/*.csv": {"data/b.csv", "data/sub/c.csv"},
		"data/a.txt":    {"data/a.txt"},
		"data/*.json":   nil,
		"absent":        nil,
	} {
		t.Run(path, func(t *testing.T) {
			actual, err := files.ExpandPath(path)
			if errors.Is(err, fs.ErrNotExist) != (expected == nil) {
				t.Errorf("ExpandPath(%q): got error %v, expected fs.ErrNotExist = %v", path, err, expected == nil)
			}
			if diff := cmp.Diff(expected, actual); diff != "" {
				t.Errorf("result (-expected +actual):\n%s", diff)
			}
		})
	}
}

func TestWriteStream_PreservesFileWhenWriterFails(t *testing.T) {
	files := newTestFS(t, "a")
	err := files.WriteStream("a", func(w io.Writer) error {
		_, _ = io.WriteString(w, "partial")
		return io.ErrShortWrite
	})
	if !errors.Is(err, io.ErrShortWrite) {
		t.Errorf("got %v, expected the writer's error", err)
	}
	if data, _ := files.ReadFile("a"); string(data) != "a\n" {
		t.Errorf("got %q, expected the previous contents", data)
	}
	if names, _ := files.ExpandPath("."); len(names) != 1 {
		t.Errorf("got %q, expected no temporary file", names)
	}
}

func TestApplyPolicy_AllowsOnlyDeclaredAccess(t *testing.T) {
	files := newTestFS(t, "input", "other", "out/a", "out2/a")
	policy := files.ApplyPolicy(nil)
	policy.AllowReading(files.GetAbsolutePath("input"))
	policy.AllowWriting(files.GetAbsolutePath("out"))
	type access struct{ Exists, Read, Write bool }
	for name, expected := range map[string]access{
		"input": {true, true, false}, "out/a": {true, true, true}, "other": {}, "out2/a": {}, "out/../other": {},
	} {
		t.Run(name, func(t *testing.T) {
			_, readErr := files.ReadFile(name)
			actual := access{files.Exists(name), readErr == nil, files.WriteFile(name, nil) == nil}
			if diff := cmp.Diff(expected, actual); diff != "" {
				t.Errorf("result (-expected +actual):\n%s", diff)
			}
		})
	}
}

func TestNewConfined_RejectsReadsOutsideRoot(t *testing.T) {
	directory := newTestFS(t, "outside", "root/inside").GetAbsolutePath("root")
	if err := os.Symlink("../outside", filepath.Join(directory, "link")); err != nil {
		t.Fatal(err)
	}
	root, err := os.OpenRoot(directory)
	if err != nil {
		t.Fatal(err)
	}
	defer root.Close()
	for name, isAllowed := range map[string]bool{"inside": true, "../outside": false, "link": false} {
		if _, err := NewConfined(root, directory).ReadFile(name); (err == nil) != isAllowed {
			t.Errorf("%s: got %v, expected allowed = %t", name, err, isAllowed)
		}
	}
}

func TestProtectFiles_AllowsOnlyIdenticalContents(t *testing.T) {
	files := newTestFS(t, "a")
	files.ProtectFiles(func(string) error { return fs.ErrExist })
	if err := files.WriteFile("a", []byte("different")); !errors.Is(err, fs.ErrExist) {
		t.Errorf("different contents: got %v, expected fs.ErrExist", err)
	}
	if err := files.Remove("a"); !errors.Is(err, fs.ErrExist) {
		t.Errorf("Remove: got %v, expected fs.ErrExist", err)
	}
	if err := files.WriteFile("a", []byte("a\n")); err != nil {
		t.Errorf("identical contents: got %v, expected nil", err)
	}
}

func TestDescribeChanges_DistinguishesLineEndings(t *testing.T) {
	files := newTestFS(t, "crlf", "edited", "removed", "same")
	hashes, err := files.HashPaths([]string{"."}, nil)
	if err := errors.Join(err, files.WriteFile("crlf", []byte("crlf\r\n")), files.WriteFile("edited", nil), files.Remove("removed")); err != nil {
		t.Fatal(err)
	}
	changes, err := files.DescribeChanges(hashes)
	if err != nil || len(changes) != 3 {
		t.Fatalf("got %q and %v, expected 3 changes", changes, err)
	}
	for i, expected := range []string{"crlf differs only in its line endings", "edited has changed", "removed is missing"} {
		if !strings.Contains(changes[i], expected) {
			t.Errorf("got %q, expected %q", changes[i], expected)
		}
	}
}
