package sandbox

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"sync"

	"golang.org/x/sys/unix"
)

// forkServer is a Python process inside the sandbox that forks once per program, because starting the interpreter costs
// more than most tests. It runs no program itself, so it is retained when the sandbox is reset. See runner.py.
type forkServer struct {
	pid        int
	connection *net.UnixConn
	exitSignal chan struct{} // closed when no process remains
}

// ensureForkServer starts the fork server for command unless it is running, and reports whether it is. An interpreter
// without ctypes cannot be one.
func (s *initServer) ensureForkServer(command Command) bool {
	if s.forkServer != nil {
		return true
	}
	sockets, err := unix.Socketpair(unix.AF_UNIX, unix.SOCK_SEQPACKET|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return false
	}
	local := os.NewFile(uintptr(sockets[0]), "fork client")
	defer local.Close()
	remote := os.NewFile(uintptr(sockets[1]), "fork server")
	cmd := exec.Command(command.Args[0], append(command.Args[1:], "--serve")...)
	cmd.Dir = "/"
	cmd.Env = command.Env
	cmd.ExtraFiles = []*os.File{remote}
	// Python's streams retain the type of their first files, which must be pipes like those of each child.
	cmd.Stdin, cmd.Stdout, cmd.Stderr = strings.NewReader(""), io.Discard, io.Discard
	connection, err := net.FileConn(local)
	if err == nil {
		err = s.startProcess(cmd)
	}
	_ = remote.Close()
	if err != nil {
		return false
	}
	server := &forkServer{pid: cmd.Process.Pid, connection: connection.(*net.UnixConn), exitSignal: make(chan struct{})}
	s.forkServer = server
	go func() {
		defer close(server.exitSignal)
		reapProcesses(cmd.Process.Pid)
		_ = cmd.Wait() // closes the pipes, and reports that the process was reaped
	}()
	if _, err := server.readMessage(); err != nil {
		s.stopForkServer()
	}
	return s.forkServer != nil
}

func (f *forkServer) readMessage() (string, error) {
	message := make([]byte, 32)
	size, err := f.connection.Read(message)
	if err != nil {
		return "", err
	}
	return string(message[:size]), nil
}

// stopForkServer kills the fork server, if there is one, and its descendants.
func (s *initServer) stopForkServer() {
	if s.forkServer == nil {
		return
	}
	_ = killAllProcesses()
	<-s.forkServer.exitSignal
	_ = s.forkServer.connection.Close()
	s.forkServer = nil
}

// forkProgram runs command in a child of the fork server.
func (s *initServer) forkProgram(command Command) (Result, error) {
	return collectResult(context.Background(), command, func(run execution) (exitErr, startErr error) {
		var copies sync.WaitGroup
		defer copies.Wait()
		if err := s.sendForkRequest(run, command.Stdin, &copies); err != nil {
			return nil, fmt.Errorf("the fork server failed: %w", err)
		}
		defer s.startMonitor(run.abortRun)()
		connection := s.forkServer.connection
		stopWatching := context.AfterFunc(run.ctx, func() { _ = connection.Close() })
		message, err := s.forkServer.readMessage()
		if !stopWatching() || err != nil {
			s.stopForkServer()
			return errors.New("signal: killed"), nil
		}
		status, _ := strconv.Atoi(message) // the server sends only integers
		return newStatusError(unix.WaitStatus(status)), nil
	})
}

// sendForkRequest passes three new pipes to the fork server, and adds the goroutines that serve them to copies.
func (s *initServer) sendForkRequest(run execution, stdin io.Reader, copies *sync.WaitGroup) error {
	var descriptors []int
	for _, output := range []io.Writer{nil, run.stdout, run.stderr} {
		reader, writer, err := os.Pipe()
		if err != nil {
			return err
		}
		local, remote, source, target := reader, writer, io.Reader(reader), output
		if output == nil {
			local, remote, source, target = writer, reader, stdin, writer
		}
		defer remote.Close()
		descriptor := int(remote.Fd())
		descriptors = append(descriptors, descriptor)
		grantPipe(fmt.Sprintf("/proc/self/fd/%d", descriptor))
		copies.Go(func() {
			defer local.Close()
			_, _ = io.Copy(target, source) // fails if the program ends before it has read its input
		})
	}
	_, _, err := s.forkServer.connection.WriteMsgUnix([]byte(s.workspace.GetPath(workingDirectory)), unix.UnixRights(descriptors...), nil)
	return err
}
