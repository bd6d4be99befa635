// Package sandbox runs programs in a private directory, with an explicit environment, a timeout and limits.
// StartSandbox isolates them with Linux namespaces or in a container.
//
// On Linux, an executable that imports this package re-executes itself as the init process of each sandbox.
package sandbox

import (
	"context"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
)

// The default limits of a Config.
const (
	DefaultMemoryMB = 2048
	DefaultDiskMB   = 1024
)

const (
	minMemoryMB = 64
	maxLimitMB  = 1 << 24
	// maxProcessCount includes threads.
	maxProcessCount = 256
	// dataDirectory is the root of the Workspace inside an isolated sandbox.
	dataDirectory = "/var/sandbox"
)

// Config describes a sandbox. Its JSON form is part of the keys of recorded calls.
type Config struct {
	Files         []File   `json:"-"`                   // the initial contents of the working directory
	Image         string   `json:"image,omitempty"`     // a container image, or "" for this machine's programs
	HasNetwork    bool     `json:"network,omitempty"`   // whether programs can reach other hosts and this one
	MemoryMB      int      `json:"memory_mb,omitempty"` // of all processes together
	DiskMB        int      `json:"disk_mb,omitempty"`   // of all writable directories together
	ReadOnlyPaths []string `json:"read_only,omitempty"` // absolute paths of this machine that programs can read
	// IsUnisolated runs programs with the user's permissions. Only Files applies.
	IsUnisolated bool `json:"unisolated,omitempty"`
}

// NewConfig returns the configuration of the default sandbox.
func NewConfig() Config { return Config{MemoryMB: DefaultMemoryMB, DiskMB: DefaultDiskMB} }

// WithFiles returns a copy of c with further files, which replace those with the same paths.
func (c Config) WithFiles(files []File) Config {
	c.Files = slices.Concat(c.Files, files)
	return c
}

// Validate returns an error if c is invalid. The result does not depend on this machine.
func (c Config) Validate() error {
	for _, f := range c.Files {
		if err := f.validatePath(); err != nil {
			return err
		}
	}
	for _, path := range c.ReadOnlyPaths {
		if !strings.HasPrefix(path, "/") || filepath.Dir(filepath.Clean(path)) == filepath.Clean(path) || strings.Contains(path, ":") {
			return fmt.Errorf("read_only: got %q, expected an absolute path below / without a colon", path)
		}
	}
	switch {
	case c.IsUnisolated:
	case c.MemoryMB < minMemoryMB || c.MemoryMB > maxLimitMB:
		return fmt.Errorf("memory_mb: got %d, expected %d to %d", c.MemoryMB, minMemoryMB, maxLimitMB)
	case c.DiskMB < 1 || c.DiskMB > maxLimitMB:
		return fmt.Errorf("disk_mb: got %d, expected 1 to %d", c.DiskMB, maxLimitMB)
	case strings.HasPrefix(c.Image, "-"):
		return fmt.Errorf("image: got %q, expected the name of a container image", c.Image)
	}
	return nil
}

// Sandbox is a private working directory, whose files persist from one program to the next. Processes do not: a
// program's remaining descendants are killed when it exits. A Sandbox is not safe for concurrent use.
type Sandbox interface {
	// RunProgram runs command in the working directory until it exits, exceeds a limit or ctx ends. It returns an error
	// only if the program did not start or the sandbox failed. After ctx has ended, only Close is useful.
	RunProgram(ctx context.Context, command Command) (Result, error)
	// ListChangedFiles returns the regular files in the working directory that were created or modified.
	ListChangedFiles() []File
	// Close deletes the files and releases the sandbox. It must be called once, and last.
	Close()
}

// StartSandbox creates a sandbox from a valid config. It returns an error if this machine cannot provide the isolation.
// The caller must call Close.
func StartSandbox(ctx context.Context, config Config) (Sandbox, error) {
	switch {
	case config.IsUnisolated:
		return New(config.Files)
	case config.Image != "":
		return startContainer(ctx, config)
	}
	return startNamespaces(ctx, config)
}

// newUnavailableError explains that the default sandbox cannot run on this machine, and lists the alternatives.
func newUnavailableError(cause error) error {
	return fmt.Errorf("%w; the default sandbox needs Linux 5.14 or later with unprivileged user namespaces. "+
		`Use create_sandbox(image = …) with Podman or Docker, or sandbox = "none" to run programs without isolation`, cause)
}
