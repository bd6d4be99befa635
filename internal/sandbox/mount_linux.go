package sandbox

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sys/unix"
)

// stagingDirectory is where the new root is assembled.
const stagingDirectory = "/tmp"

var devicePaths = []string{"/dev/null", "/dev/zero", "/dev/full", "/dev/random", "/dev/urandom"}

// A clonedTree is a detached copy of a mount tree, with the path at which to attach it.
type clonedTree struct {
	path       string
	descriptor int
}

// mountRoot replaces the root with a read-only file system that contains s.view, devices, /proc and dataDirectory.
func (s *initServer) mountRoot() error {
	unix.Umask(0o022)
	if err := unix.Mount("", "/", "", unix.MS_REC|unix.MS_PRIVATE, ""); err != nil {
		return fmt.Errorf("cannot make mounts private: %w", err)
	}
	systemTrees, systemErr := cloneTrees(slices.Concat(s.view.SystemPaths, devicePaths))
	extraTrees, extraErr := cloneTrees(s.view.ExtraPaths)
	if err := errors.Join(systemErr, extraErr); err != nil {
		return err
	}
	if err := pivotToEmptyRoot(); err != nil {
		return err
	}
	if err := errors.Join(attachTrees(systemTrees), writeSystemFiles()); err != nil {
		return err
	}
	for _, path := range s.view.HiddenPaths {
		if err := mountFileSystem("tmpfs", path, "mode=755,size=4k"); err != nil {
			return err
		}
	}
	if err := s.mountDataDirectory(); err != nil {
		return err
	}
	if err := attachTrees(extraTrees); err != nil {
		return err
	}
	for _, path := range append([]string{"/"}, s.view.HiddenPaths...) {
		if err := unix.MountSetattr(unix.AT_FDCWD, path, 0, &unix.MountAttr{Attr_set: unix.MOUNT_ATTR_RDONLY}); err != nil {
			return fmt.Errorf("cannot make %s read-only: %w", path, err)
		}
	}
	return nil
}

// cloneTrees returns read-only copies of those paths that exist.
func cloneTrees(paths []string) ([]clonedTree, error) {
	var trees []clonedTree
	for _, path := range paths {
		descriptor, err := unix.OpenTree(unix.AT_FDCWD, path, unix.OPEN_TREE_CLONE|unix.OPEN_TREE_CLOEXEC|unix.AT_RECURSIVE)
		if errors.Is(err, fs.ErrNotExist) {
			continue
		}
		if err == nil {
			attributes := &unix.MountAttr{Attr_set: unix.MOUNT_ATTR_RDONLY | unix.MOUNT_ATTR_NOSUID}
			err = unix.MountSetattr(descriptor, "", unix.AT_EMPTY_PATH|unix.AT_RECURSIVE, attributes)
		}
		if err != nil {
			return nil, fmt.Errorf("cannot clone the mount of %s: %w", path, err)
		}
		trees = append(trees, clonedTree{path, descriptor})
	}
	return trees, nil
}

// attachTrees mounts each tree at its path, unless an earlier tree already provides that path.
func attachTrees(trees []clonedTree) error {
	for _, tree := range trees {
		var source, target unix.Stat_t
		err := unix.Fstat(tree.descriptor, &source)
		if unix.Stat(tree.path, &target) == nil && source.Dev == target.Dev && source.Ino == target.Ino {
			continue
		}
		err = errors.Join(err, createMountPoint(tree.path, source.Mode&unix.S_IFMT == unix.S_IFDIR))
		if err == nil {
			err = unix.MoveMount(tree.descriptor, "", unix.AT_FDCWD, tree.path, unix.MOVE_MOUNT_F_EMPTY_PATH|unix.MOVE_MOUNT_T_SYMLINKS)
		}
		// An earlier tree has a dangling link on this path. The link's target is another tree.
		if err != nil && !errors.Is(err, fs.ErrExist) {
			return fmt.Errorf("cannot mount %s: %w", tree.path, err)
		}
	}
	return nil
}

func createMountPoint(path string, isDirectory bool) error {
	if isDirectory {
		return os.MkdirAll(path, 0o755)
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return err
	}
	return unix.Mknod(path, unix.S_IFREG|0o644, 0)
}

func mountFileSystem(kind, path, options string) error {
	if err := os.MkdirAll(path, 0o755); err != nil {
		return err
	}
	if err := unix.Mount(kind, path, kind, unix.MS_NOSUID|unix.MS_NODEV, options); err != nil {
		return fmt.Errorf("cannot mount %s at %s: %w", kind, path, err)
	}
	return nil
}

// pivotToEmptyRoot changes to a root with only /proc, which the kernel mounts only while the old /proc is visible.
func pivotToEmptyRoot() error {
	if err := mountFileSystem("tmpfs", stagingDirectory, "mode=755,size=1m"); err != nil {
		return err
	}
	if err := mountFileSystem("proc", stagingDirectory+"/proc", ""); err != nil {
		return err
	}
	if err := unix.Chdir(stagingDirectory); err != nil {
		return err
	}
	if err := unix.PivotRoot(".", "."); err != nil {
		return fmt.Errorf("cannot change the root: %w", err)
	}
	return errors.Join(unix.Unmount(".", unix.MNT_DETACH), unix.Chdir("/"))
}

func writeSystemFiles() error {
	uid, gid := getProgramIDs()
	return errors.Join(
		os.MkdirAll("/etc", 0o755),
		os.WriteFile("/etc/passwd", fmt.Appendf(nil, "sandbox:x:%d:%d::%s/%s:/bin/sh\n", uid, gid, dataDirectory, homeDirectory), 0o644),
		os.WriteFile("/etc/group", fmt.Appendf(nil, "sandbox:x:%d:\n", gid), 0o644),
		os.WriteFile("/etc/hosts", []byte("127.0.0.1 localhost sandbox\n::1 localhost\n"), 0o644),
		os.Symlink("/proc/self/fd", "/dev/fd"),
		os.Symlink("fd/0", "/dev/stdin"),
		os.Symlink("fd/1", "/dev/stdout"),
		os.Symlink("fd/2", "/dev/stderr"),
		os.Symlink(filepath.Join(dataDirectory, tempDirectory), "/dev/shm"),
		os.Symlink(filepath.Join(dataDirectory, tempDirectory), "/tmp"),
	)
}

// mountDataDirectory mounts an empty file system for everything that programs can write.
func (s *initServer) mountDataDirectory() error {
	if err := mountFileSystem("tmpfs", dataDirectory, fmt.Sprintf("mode=755,size=%dm,nr_inodes=200k", s.config.DiskMB)); err != nil {
		return err
	}
	uid, gid := getProgramIDs()
	for _, directory := range []string{homeDirectory, tempDirectory} {
		if err := errors.Join(s.workspace.CreateDirectory(directory, nil), os.Chown(s.workspace.GetPath(directory), uid, gid)); err != nil {
			return err
		}
	}
	return nil
}

// resetDataDirectory discards every file that programs wrote, so that the sandbox can be used again.
func (s *initServer) resetDataDirectory() error {
	if slices.ContainsFunc(s.view.ExtraPaths, func(path string) bool { return strings.HasPrefix(path, "/tmp") || strings.HasPrefix(path, "/dev/shm") }) {
		return errors.New("a read-only path is mounted inside the data directory")
	}
	if err := unix.Unmount(dataDirectory, unix.MNT_DETACH); err != nil {
		return err
	}
	return s.mountDataDirectory()
}
