package sandbox

import "syscall"

// newProcessGroupAttributes starts a program in a new process group. The program receives SIGTERM if
// this process is killed.
func newProcessGroupAttributes() *syscall.SysProcAttr {
	return &syscall.SysProcAttr{Setpgid: true, Pdeathsig: syscall.SIGTERM}
}
