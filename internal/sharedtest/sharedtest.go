// Package sharedtest locates the third-party test data in the directory "shared" beside the repository.
package sharedtest

import (
	"os"
	"path/filepath"
	"testing"
)

// GetPath returns the absolute path of name, a slash-separated path in the shared directory. If that path does not
// exist, GetPath skips the test, or fails it when the environment has CI=true.
func GetPath(t testing.TB, name string) string {
	t.Helper()
	path := filepath.Join(findModuleRoot(t), "..", "shared", filepath.FromSlash(name))
	_, err := os.Stat(path)
	if err == nil {
		return path
	}
	if os.Getenv("CI") == "true" {
		t.Fatalf("shared test data: got %v, expected it to exist when CI=true", err)
	}
	t.Skipf("shared test data is absent: %v", err)
	return ""
}

// findModuleRoot returns the nearest directory that contains go.mod, starting at the working directory.
func findModuleRoot(t testing.TB) string {
	t.Helper()
	directory, err := os.Getwd()
	if err != nil {
		t.Fatal(err)
	}
	for {
		if _, err := os.Stat(filepath.Join(directory, "go.mod")); err == nil {
			return directory
		}
		parent := filepath.Dir(directory)
		if parent == directory {
			t.Fatalf("module root: got no go.mod up to %s, expected one in the working directory or a parent", directory)
		}
		directory = parent
	}
}
