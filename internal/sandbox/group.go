package sandbox

import (
	"context"
	"fmt"
	"io"
	"os"
	"os/exec"
	"runtime"
	"syscall"
)

// watchdogScript reads a process group id, and waits for the end of its input, which occurs when this process is
// killed. It then kills that group and deletes the directory $1.
const watchdogScript = `trap '' INT TERM HUP; read -r group && { read -r line; kill -s KILL -- "-$group"; }; rm -rf -- "$1"`

// groupSupervisor runs one program of a Workspace in its own process group, with a watchdog.
type groupSupervisor struct {
	workspace *Workspace
	stdout    *os.File  // replaces the command's standard output; may be nil
	watchdog  *exec.Cmd // nil on Windows
}

func (s *groupSupervisor) startProcess(cmd *exec.Cmd) error {
	if err := checkBatchFileArguments(cmd.Path, cmd.Args[1:]); err != nil {
		return err
	}
	if s.stdout != nil {
		cmd.Stdout = s.stdout
	}
	cmd.Dir = s.workspace.GetPath(workingDirectory)
	cmd.SysProcAttr = newProcessGroupAttributes()
	cmd.Cancel = func() error { return signalProcessGroup(cmd.Process, syscall.SIGTERM) }
	if runtime.GOOS == "windows" {
		return startCommandExclusively(cmd)
	}
	// The watchdog starts first, so that the program is unsupervised only until one write to a pipe.
	watchdogInput, err := s.startWatchdog()
	if err != nil {
		return err
	}
	if err := startCommandExclusively(cmd); err != nil {
		s.stopWatchdog()
		return err
	}
	if _, err = fmt.Fprintln(watchdogInput, cmd.Process.Pid); err != nil {
		_ = cmd.Process.Kill()
		_ = s.waitForProcess(cmd, nil)
	}
	return err
}

// startWatchdog starts watchdogScript and returns its standard input, which stays open until stopWatchdog.
func (s *groupSupervisor) startWatchdog() (io.Writer, error) {
	watchdog := exec.Command("/bin/sh", "-c", watchdogScript, "sh", s.workspace.root)
	watchdog.Env = []string{"PATH=" + os.Getenv("PATH")}
	watchdog.SysProcAttr = newProcessGroupAttributes()
	input, err := watchdog.StdinPipe()
	if err != nil {
		return nil, err
	}
	if err := startCommandExclusively(watchdog); err != nil {
		return nil, err
	}
	s.watchdog = watchdog
	return input, nil
}

func (s *groupSupervisor) stopWatchdog() {
	if s.watchdog != nil {
		_ = s.watchdog.Process.Kill()
		_ = s.watchdog.Wait() // the error is the expected SIGKILL
	}
}

func (s *groupSupervisor) waitForProcess(cmd *exec.Cmd, _ context.CancelCauseFunc) error {
	err := cmd.Wait()
	_ = signalProcessGroup(cmd.Process, syscall.SIGKILL) // an error means that the group is empty
	s.stopWatchdog()
	return err
}
