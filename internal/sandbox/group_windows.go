package sandbox

import (
	"os"
	"os/exec"
	"strconv"
	"syscall"
)

func newProcessGroupAttributes() *syscall.SysProcAttr {
	return &syscall.SysProcAttr{CreationFlags: syscall.CREATE_NEW_PROCESS_GROUP}
}

// signalProcessGroup terminates leader's process tree. It ignores SIGKILL, which is sent after Wait,
// when the process ID may belong to another program.
func signalProcessGroup(leader *os.Process, signal syscall.Signal) error {
	if signal == syscall.SIGKILL {
		return nil
	}
	return exec.Command("taskkill", "/T", "/F", "/PID", strconv.Itoa(leader.Pid)).Run()
}
