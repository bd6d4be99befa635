package sandbox

import (
	"context"
	"errors"
	"io"
	"math"
	"os"
)

// Server is a program without isolation that runs in a Workspace and communicates over its standard streams.
type Server struct {
	Stdin  io.WriteCloser
	Stdout io.ReadCloser // at EOF after the program has ended

	stopProcess context.CancelFunc
	exitSignal  chan struct{}
	err         error
}

// StartServer starts args in a new workspace that contains files, with exactly the environment env. The caller must
// call Close. On Unix, the program's process group and workspace are removed even if this process is killed.
func StartServer(args, env []string, files []File) (*Server, error) {
	workspace, err := New(files)
	if err != nil {
		return nil, err
	}
	stdinReader, stdinWriter, stdinErr := os.Pipe()
	stdoutReader, stdoutWriter, stdoutErr := os.Pipe()
	if err := errors.Join(stdinErr, stdoutErr); err != nil {
		workspace.Close()
		return nil, err
	}
	ctx, stop := context.WithCancel(context.Background())
	s := &Server{Stdin: stdinWriter, Stdout: stdoutReader, stopProcess: stop, exitSignal: make(chan struct{})}
	go func() {
		defer close(s.exitSignal)
		defer workspace.Close()
		defer stdinReader.Close()
		defer stdoutWriter.Close()
		command := Command{Args: args, Env: env, Stdin: stdinReader, Timeout: math.MaxInt64}
		result, err := runCommand(ctx, &groupSupervisor{workspace: workspace, stdout: stdoutWriter}, command)
		s.err = err
		if err == nil && !result.IsKilled {
			s.err = result.Err
		}
	}()
	return s, nil
}

// Kill initiates the termination of the program. It is safe for concurrent use.
func (s *Server) Kill() { s.stopProcess() }

// Close ends the program and deletes its workspace. If the program did not start or failed before Close, it returns that
// error. Further calls return the same result.
func (s *Server) Close() error {
	s.stopProcess()
	<-s.exitSignal
	_ = s.Stdin.Close() // the reader of the streams may have closed them
	_ = s.Stdout.Close()
	return s.err
}
