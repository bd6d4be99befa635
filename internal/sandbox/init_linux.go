package sandbox

import (
	"bytes"
	"context"
	"encoding/gob"
	"errors"
	"io/fs"
	"math"
	"os"
	"os/signal"
	"path/filepath"
	"time"

	"golang.org/x/sys/unix"
)

// initProcessName is the only argument of a sandbox's init process.
const initProcessName = "evalsh-sandbox"

// The operations of a request, in their order of use.
const (
	operationSetup      = iota // reads Config and View
	operationWriteFiles        // reads Files
	operationRun               // reads Args, Env, Stdin, Timeout and ExcludesCPUWait
	operationFork              // is operationRun for the command of RunPython
	operationListFiles
	operationReset
)

// request is a message to an init process.
type request struct {
	Operation int
	Config    Config
	View      hostView
	Files     []File
	Args, Env []string
	Stdin     []byte
	Timeout   time.Duration

	ExcludesCPUWait bool
}

// response is the reply to a request.
type response struct {
	Error             string // why the operation failed, or ""
	IsInvalidArgument bool
	Files             []File
	Stdout, Stderr    string
	Exit              *ExitError
	KillReason        string
}

func encodeResult(result Result) response {
	reply := response{Stdout: result.Stdout, Stderr: result.Stderr}
	reply.Exit, _ = errors.AsType[*ExitError](result.Err)
	if result.IsKilled {
		reply.KillReason = result.Err.Error()
	}
	return reply
}

func (r response) decodeResult() Result {
	result := Result{Stdout: r.Stdout, Stderr: r.Stderr, IsKilled: r.KillReason != ""}
	switch {
	case result.IsKilled:
		result.Err = errors.New(r.KillReason)
	case r.Exit != nil:
		result.Err = r.Exit
	}
	return result
}

func init() {
	if len(os.Args) == 1 && os.Args[0] == initProcessName && os.Getpid() == 1 {
		serveRequests()
	}
}

// serveRequests is the main function of an init process. It exits the process when standard input closes.
func serveRequests() {
	signal.Notify(make(chan os.Signal, 1), unix.SIGHUP, unix.SIGINT, unix.SIGQUIT, unix.SIGTERM) // a program may send them
	requests := make(chan request)
	go func() {
		decoder := gob.NewDecoder(os.Stdin)
		for {
			var r request
			if decoder.Decode(&r) != nil {
				os.Exit(0)
			}
			requests <- r
		}
	}()
	encoder := gob.NewEncoder(os.Stdout)
	server := &initServer{workspace: Workspace{root: dataDirectory}}
	for r := range requests {
		reply, err := server.handleRequest(r)
		if err != nil {
			reply = response{Error: err.Error(), IsInvalidArgument: errors.Is(err, ErrInvalidArgument)}
		}
		if encoder.Encode(reply) != nil {
			os.Exit(1)
		}
	}
}

// initServer is the state of an init process.
type initServer struct {
	config     Config
	view       hostView
	workspace  Workspace
	forkServer *forkServer // nil unless it is running
}

func (s *initServer) handleRequest(r request) (response, error) {
	switch r.Operation {
	case operationSetup:
		s.config = r.Config
		s.view = r.View
		return response{}, s.setUpNamespaces()
	case operationWriteFiles:
		return response{}, s.writeFiles(r.Files)
	case operationRun, operationFork:
		result, err := s.runProgram(r)
		return encodeResult(result), err
	case operationListFiles:
		return response{Files: s.workspace.ListChangedFiles()}, nil
	}
	return response{}, s.resetDataDirectory()
}

func (s *initServer) runProgram(r request) (Result, error) {
	if err := s.workspace.restoreWorkingDirectory(); err != nil {
		return Result{}, err
	}
	// A numerical library's thread per core could exceed the limits.
	env := s.workspace.buildEnvironment(append([]string{"OMP_NUM_THREADS=1"}, r.Env...))
	command := Command{Args: r.Args, Env: env, Stdin: bytes.NewReader(r.Stdin), Timeout: r.Timeout}
	isForked := r.Operation == operationFork && s.ensureForkServer(command)
	excludedPIDs := []int{os.Getpid()}
	if isForked {
		excludedPIDs = append(excludedPIDs, s.forkServer.pid)
	} else {
		s.stopForkServer()
	}
	if r.ExcludesCPUWait {
		ctx, stop := context.WithCancel(context.Background())
		defer stop()
		command.waitForExtension = startCPUClock(ctx, r.Timeout, excludedPIDs)
	}
	if isForked {
		return s.forkProgram(command)
	}
	return runCommand(context.Background(), s, command)
}

func (s *initServer) setUpNamespaces() error {
	if err := s.mountRoot(); err != nil {
		return err
	}
	if !s.config.HasNetwork {
		if err := enableLoopback(); err != nil {
			return err
		}
	}
	return errors.Join(
		os.Setenv("PATH", s.view.SearchPath),
		unix.Sethostname([]byte("sandbox")),
		// In a nested user namespace, a program could mount a file system without a size limit.
		os.WriteFile("/proc/sys/user/max_user_namespaces", []byte("0"), 0),
		// Descriptors that the user's shell left open must not reach a program.
		unix.CloseRange(3, math.MaxUint32, unix.CLOSE_RANGE_CLOEXEC),
		unix.Setrlimit(unix.RLIMIT_CORE, &unix.Rlimit{}),
		installSyscallFilter(),
	)
}

func enableLoopback() error {
	socket, err := unix.Socket(unix.AF_INET, unix.SOCK_DGRAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return err
	}
	defer unix.Close(socket)
	device, _ := unix.NewIfreq("lo") // fails only for a long name
	device.SetUint16(unix.IFF_UP)
	return unix.IoctlIfreq(socket, unix.SIOCSIFFLAGS, device)
}

// writeFiles creates the workspace with files, and makes the programs' user its owner.
func (s *initServer) writeFiles(files []File) error {
	s.workspace.inputFiles = files
	if err := s.workspace.CreateDirectory(workingDirectory, files); err != nil {
		return err
	}
	uid, gid := getProgramIDs()
	return filepath.WalkDir(s.workspace.GetPath(workingDirectory), func(path string, _ fs.DirEntry, err error) error {
		return errors.Join(err, os.Lchown(path, uid, gid))
	})
}

// getProgramIDs returns the user and group that programs run as.
func getProgramIDs() (uid, gid int) {
	if os.Geteuid() == 0 {
		return nobodyID, nobodyID
	}
	return os.Geteuid(), os.Getegid()
}
