package sandbox

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

const usageCheckInterval = 50 * time.Millisecond

// gateScript delays a program until descriptor 3 has a line, because Go cannot set limits between fork and exec.
const gateScript = `read -r _ <&3 && exec "$@" 3<&-`

func (s *initServer) startProcess(cmd *exec.Cmd) error {
	cmd.Dir = cmp.Or(cmd.Dir, s.workspace.GetPath(workingDirectory))
	if program := cmd.Args[0]; strings.Contains(program, "/") {
		if !filepath.IsAbs(program) {
			program = filepath.Join(cmd.Dir, program)
		}
		_, cmd.Err = exec.LookPath(program)
	}
	gateReader, gateWriter, err := os.Pipe()
	if err != nil {
		return err
	}
	defer gateReader.Close()
	defer gateWriter.Close()
	cmd.Path = "/bin/sh"
	cmd.Args = slices.Concat([]string{"sh", "-c", gateScript, "sh"}, cmd.Args)
	cmd.ExtraFiles = append([]*os.File{gateReader}, cmd.ExtraFiles...)
	if cmd.Cancel != nil {
		cmd.Cancel = killAllProcesses
	}
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	if os.Geteuid() == 0 {
		cmd.SysProcAttr.Credential = &syscall.Credential{Uid: nobodyID, Gid: nobodyID}
	}
	if err := startRestrictedCommand(cmd); err != nil {
		return err
	}
	if err := s.limitProcess(cmd.Process.Pid); err != nil {
		return err
	}
	for descriptor := range 3 {
		grantPipe(fmt.Sprintf("/proc/%d/fd/%d", cmd.Process.Pid, descriptor))
	}
	_, err = gateWriter.WriteString("\n")
	return err
}

// grantPipe lets programs open the pipe at path again, as they do through /dev/stdout.
func grantPipe(path string) {
	uid, gid := getProgramIDs()
	_ = os.Chown(path, uid, gid) // fails for /dev/null, which is read-only and public
}

// startRestrictedCommand starts cmd from a restricted thread, which ends with its goroutine.
func startRestrictedCommand(cmd *exec.Cmd) error {
	started := make(chan error)
	go func() {
		runtime.LockOSThread()
		err := restrictThread()
		if err == nil {
			err = cmd.Start()
		}
		started <- err
	}()
	return <-started
}

func (s *initServer) limitProcess(pid int) error {
	memoryBytes := uint64(s.config.MemoryMB) << 20
	err := errors.Join(
		unix.Prlimit(pid, unix.RLIMIT_DATA, &unix.Rlimit{Cur: memoryBytes, Max: memoryBytes}, nil),
		unix.Prlimit(pid, unix.RLIMIT_NPROC, &unix.Rlimit{Cur: maxProcessCount, Max: maxProcessCount}, nil),
	)
	if err != nil {
		return fmt.Errorf("cannot set resource limits: %w", err)
	}
	return nil
}

// killAllProcesses kills every process in the PID namespace except init.
func killAllProcesses() error {
	_ = unix.Kill(-1, unix.SIGKILL) // fails if there is none
	return nil
}

func (s *initServer) waitForProcess(cmd *exec.Cmd, abort context.CancelCauseFunc) error {
	defer s.startMonitor(abort)()
	status := reapProcesses(cmd.Process.Pid)
	_ = cmd.Wait() // copies the remaining output, and reports that the process was reaped
	_ = cmd.Process.Release()
	return newStatusError(status)
}

// newStatusError returns nil for exit status 0, and otherwise an error with the wording of exec.ExitError.
func newStatusError(status unix.WaitStatus) error {
	switch {
	case status.Signaled():
		return fmt.Errorf("signal: %v", status.Signal())
	case status.ExitStatus() != 0:
		return fmt.Errorf("exit status %d", status.ExitStatus())
	}
	return nil
}

// reapProcesses reaps children and orphans until none remains, and kills them when mainPID ends. It returns the status
// of mainPID.
func reapProcesses(mainPID int) (mainStatus unix.WaitStatus) {
	for {
		var status unix.WaitStatus
		pid, err := unix.Wait4(-1, &status, unix.WALL, nil)
		if errors.Is(err, unix.ECHILD) {
			return mainStatus
		}
		if pid == mainPID {
			mainStatus = status
			_ = killAllProcesses()
		}
	}
}

func (s *initServer) startMonitor(abort context.CancelCauseFunc) (stop func()) {
	ctx, stop := context.WithCancel(context.Background())
	go s.monitorUsage(ctx, abort)
	return stop
}

// monitorUsage calls abort if the processes together exceed a limit. RLIMIT_DATA covers only the private memory of each
// one, RLIMIT_NPROC does not apply to the machine's root user, and a control group needs privileges.
func (s *initServer) monitorUsage(ctx context.Context, abort context.CancelCauseFunc) {
	ticker := time.NewTicker(usageCheckInterval)
	defer ticker.Stop()
	limitKB := s.config.MemoryMB << 10
	for {
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
		}
		if sumProcessFields("status", "Threads:") > maxProcessCount {
			abort(fmt.Errorf("started over %d processes and threads", maxProcessCount))
		}
		// The resident size is quick to read, but counts shared pages once per process.
		if sumProcessFields("status", "RssAnon:", "RssShmem:") > limitKB && sumProcessFields("smaps_rollup", "Pss_Anon:", "Pss_Shmem:") > limitKB {
			abort(fmt.Errorf("used over %d MiB of memory", s.config.MemoryMB))
		}
	}
}

// sumProcessFields returns the sum of the named fields in /proc/PID/file, over every process except init.
func sumProcessFields(file string, names ...string) (total int) {
	paths, _ := filepath.Glob("/proc/[1-9]*/" + file) // the pattern is valid
	for _, path := range paths {
		if path == "/proc/1/"+file {
			continue
		}
		data, _ := os.ReadFile(path) // fails if the process has ended
		for line := range strings.Lines(string(data)) {
			if fields := strings.Fields(line); len(fields) >= 2 && slices.Contains(names, fields[0]) {
				value, _ := strconv.Atoi(fields[1])
				total += value
			}
		}
	}
	return total
}
