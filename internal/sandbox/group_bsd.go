//go:build unix && !linux

package sandbox

import "syscall"

func newProcessGroupAttributes() *syscall.SysProcAttr { return &syscall.SysProcAttr{Setpgid: true} }
