package sandbox

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// systemPatterns match the programs, libraries and public configuration that every sandbox can read.
var systemPatterns = []string{
	"/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64", "/nix/store",
	"/etc/alternatives", "/etc/ld.so.*", "/etc/ld-musl-*", "/etc/fonts", "/etc/java*", "/etc/python3*", "/etc/perl", "/etc/R",
	"/etc/ssl/certs", "/etc/ssl/cert.pem", "/etc/ssl/openssl.cnf", "/etc/pki/ca-trust", "/etc/pki/tls/certs", "/etc/ca-certificates",
	"/etc/crypto-policies", "/etc/os-release", "/etc/mime.types", "/etc/protocols", "/etc/services", "/etc/resolv.conf",
}

// hostView lists the parts of this machine's file system that a sandbox can read, in the order of mounting.
type hostView struct {
	SystemPaths []string
	HiddenPaths []string // the user's directories, which may be inside SystemPaths
	ExtraPaths  []string
	SearchPath  string // the value of PATH
}

// buildHostView returns the view with the system's directories, the installation of Python, and readOnlyPaths.
func buildHostView(readOnlyPaths []string) (hostView, error) {
	var view hostView
	for _, pattern := range systemPatterns {
		matches, _ := filepath.Glob(pattern) // the patterns are valid
		view.SystemPaths = append(view.SystemPaths, matches...)
	}
	for _, path := range []string{".", os.Getenv("HOME")} {
		absolute, _ := filepath.Abs(path)
		if resolved, err := filepath.EvalSymlinks(absolute); err == nil && view.isInsideSystemPath(resolved) {
			view.HiddenPaths = append(view.HiddenPaths, resolved)
		}
	}
	var searchPath []string
	for _, path := range readOnlyPaths {
		if _, err := os.Stat(path); err != nil {
			return hostView{}, fmt.Errorf("read_only: %w", err)
		}
		view.ExtraPaths = append(view.ExtraPaths, filepath.Clean(path))
		searchPath = append(searchPath, filepath.Join(path, "bin"))
	}
	if python, err := findPython(); err == nil { // without Python, other programs still run
		searchPath = append(searchPath, filepath.Dir(python.Executable))
		for _, prefix := range python.Prefixes {
			// A prefix may also be a project's directory, so its other entries are omitted.
			for _, name := range []string{"bin", "lib", "lib64", "include", "pyvenv.cfg"} {
				view.ExtraPaths = append(view.ExtraPaths, filepath.Join(prefix, name))
			}
		}
	}
	slices.Sort(view.ExtraPaths) // a directory precedes its descendants
	view.ExtraPaths = slices.Compact(view.ExtraPaths)
	for _, directory := range filepath.SplitList(os.Getenv("PATH")) {
		if view.isInsideSystemPath(directory) {
			searchPath = append(searchPath, directory)
		}
	}
	view.SearchPath = strings.Join(append(searchPath, "/usr/local/bin", "/usr/bin", "/bin"), ":")
	return view, nil
}

func (v hostView) isInsideSystemPath(path string) bool {
	return slices.ContainsFunc(v.SystemPaths, func(directory string) bool { return strings.HasPrefix(path, directory+"/") })
}
