//go:build unix

package sandbox

import (
	"errors"
	"os"
	"syscall"
)

func signalProcessGroup(leader *os.Process, signal syscall.Signal) error {
	err := syscall.Kill(-leader.Pid, signal)
	if errors.Is(err, syscall.ESRCH) {
		return os.ErrProcessDone
	}
	return err
}
