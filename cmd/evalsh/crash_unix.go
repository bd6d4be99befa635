//go:build unix

package main

import (
	"os"
	"os/exec"
	"syscall"

	"golang.org/x/sys/unix"
)

// runtimeStderr retains the file of descriptor 2, which would be closed if it were garbage-collected.
var runtimeStderr = os.Stderr

// disableCoreDumps prevents a crash from writing the process's memory, which contains API keys, to disk.
func disableCoreDumps() error { return unix.Setrlimit(unix.RLIMIT_CORE, &unix.Rlimit{}) }

// startCrashMonitor redirects descriptor 2, to which the Go runtime writes fatal errors, through a child process that
// runs summarizeCrash. os.Stderr keeps its destination. A process cannot handle its own allocation failure.
func startCrashMonitor() (stop func(), err error) {
	executable, err := os.Executable()
	if err != nil {
		return nil, err
	}
	reader, writer, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	defer reader.Close()
	defer writer.Close()
	stderr, err := unix.FcntlInt(runtimeStderr.Fd(), unix.F_DUPFD_CLOEXEC, 0)
	if err != nil {
		return nil, err
	}
	monitor := exec.Command(executable)
	monitor.Env = []string{crashMonitorVariable + "=1"}
	monitor.Stdin, monitor.Stdout = reader, runtimeStderr
	monitor.SysProcAttr = &syscall.SysProcAttr{Setsid: true} // so that it does not receive Ctrl-C
	if err := monitor.Start(); err != nil {
		return nil, err
	}
	os.Stderr = os.NewFile(uintptr(stderr), runtimeStderr.Name())
	stop = func() {
		_ = monitor.Process.Kill()
		_ = monitor.Wait() // the error is the expected SIGKILL
	}
	return stop, unix.Dup2(int(writer.Fd()), unix.Stderr)
}
