package store

import (
	"errors"
	"runtime"
	"syscall"
)

// IsDiskFull reports whether err means that a file system or a quota has no space left.
func IsDiskFull(err error) bool {
	if runtime.GOOS == "windows" {
		const errorHandleDiskFull, errorDiskFull syscall.Errno = 39, 112
		return errors.Is(err, errorHandleDiskFull) || errors.Is(err, errorDiskFull)
	}
	return errors.Is(err, syscall.ENOSPC) || errors.Is(err, syscall.EDQUOT)
}
