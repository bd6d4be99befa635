package sandbox

import (
	"context"
	"encoding/gob"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"reflect"
	"runtime"
	"slices"
	"strings"
	"sync"
	"syscall"

	"golang.org/x/sys/unix"
)

// nobodyID is the user and group of programs if this process is root, to which RLIMIT_NPROC does not apply.
const nobodyID = 65534

// namespaceSandbox is the client of an init process, which is process 1 of its own namespaces. The kernel kills every
// process in them when init exits, and init exits when its standard input closes, as it does if this process is killed.
type namespaceSandbox struct {
	config  Config // without Files
	cmd     *exec.Cmd
	encoder *gob.Encoder
	decoder *gob.Decoder
}

// idleSandboxes contains emptied sandboxes, because creating namespaces costs more than a short program.
var idleSandboxes struct {
	sync.Mutex
	list []*namespaceSandbox
}

func startNamespaces(ctx context.Context, config Config) (Sandbox, error) {
	files := config.Files
	config.Files = nil
	s := takeIdleSandbox(config)
	if s == nil {
		var err error
		if s, err = startInitProcess(ctx, config); err != nil {
			return nil, err
		}
	}
	if _, err := s.sendRequest(ctx, request{Operation: operationWriteFiles, Files: files}); err != nil {
		s.killInitProcess()
		return nil, err
	}
	return s, nil
}

func takeIdleSandbox(config Config) *namespaceSandbox {
	idleSandboxes.Lock()
	defer idleSandboxes.Unlock()
	for i, s := range idleSandboxes.list {
		if reflect.DeepEqual(s.config, config) {
			idleSandboxes.list = slices.Delete(idleSandboxes.list, i, i+1)
			return s
		}
	}
	return nil
}

func startInitProcess(ctx context.Context, config Config) (*namespaceSandbox, error) {
	view, err := buildHostView(config.ReadOnlyPaths)
	if err != nil {
		return nil, err
	}
	cmd := &exec.Cmd{Path: "/proc/self/exe", Args: []string{initProcessName}, Env: []string{"GOMAXPROCS=2"}, Dir: "/"}
	cmd.SysProcAttr = newNamespaceAttributes(config.HasNetwork)
	requests, err := cmd.StdinPipe()
	if err != nil {
		return nil, err
	}
	responses, err := cmd.StdoutPipe()
	if err != nil {
		return nil, err
	}
	if err := startCommandExclusively(cmd); err != nil {
		return nil, newUnavailableError(fmt.Errorf("cannot create namespaces: %w", err))
	}
	s := &namespaceSandbox{config: config, cmd: cmd, encoder: gob.NewEncoder(requests), decoder: gob.NewDecoder(responses)}
	if _, err := s.sendRequest(ctx, request{Operation: operationSetup, Config: config, View: view}); err != nil {
		s.killInitProcess()
		return nil, newUnavailableError(err)
	}
	return s, nil
}

func newNamespaceAttributes(hasNetwork bool) *syscall.SysProcAttr {
	attributes := &syscall.SysProcAttr{
		Setsid:      true, // no controlling terminal
		Cloneflags:  unix.CLONE_NEWUSER | unix.CLONE_NEWNS | unix.CLONE_NEWPID | unix.CLONE_NEWIPC | unix.CLONE_NEWUTS | unix.CLONE_NEWCGROUP,
		UidMappings: []syscall.SysProcIDMap{{ContainerID: os.Geteuid(), HostID: os.Geteuid(), Size: 1}},
		GidMappings: []syscall.SysProcIDMap{{ContainerID: os.Getegid(), HostID: os.Getegid(), Size: 1}},
		AmbientCaps: []uintptr{unix.CAP_SYS_ADMIN, unix.CAP_NET_ADMIN, unix.CAP_SYS_RESOURCE, unix.CAP_SYS_PTRACE, unix.CAP_DAC_OVERRIDE},
	}
	if !hasNetwork {
		attributes.Cloneflags |= unix.CLONE_NEWNET
	}
	switch {
	case os.Geteuid() != 0:
	case isNobodyMapped():
		nobody := syscall.SysProcIDMap{ContainerID: nobodyID, HostID: nobodyID, Size: 1}
		attributes.UidMappings = append(attributes.UidMappings, nobody)
		attributes.GidMappings = append(attributes.GidMappings, nobody)
		attributes.GidMappingsEnableSetgroups = true
	default: // a program whose user is 0 would regain its capabilities
		attributes.UidMappings[0].ContainerID = nobodyID
		attributes.GidMappings[0].ContainerID = nobodyID
	}
	return attributes
}

// isNobodyMapped reports whether nobodyID exists in this process's user namespace, which may have a single user.
func isNobodyMapped() bool {
	mappings, _ := os.ReadFile("/proc/self/uid_map")
	for line := range strings.Lines(string(mappings)) {
		var first, outside, count int64
		if _, err := fmt.Sscan(line, &first, &outside, &count); err == nil && first <= nobodyID && nobodyID < first+count {
			return true
		}
	}
	return false
}

// sendRequest returns init's response to r. It kills init if ctx ends first.
func (s *namespaceSandbox) sendRequest(ctx context.Context, r request) (response, error) {
	stopWatching := context.AfterFunc(ctx, func() { _ = s.cmd.Process.Kill() })
	var reply response
	err := s.encoder.Encode(r)
	if err == nil {
		err = s.decoder.Decode(&reply)
	}
	switch {
	case !stopWatching():
		s.killInitProcess()
		return response{}, ctx.Err()
	case err != nil:
		s.killInitProcess()
		return response{}, fmt.Errorf("the sandbox's init process ended with %v", s.cmd.ProcessState)
	case reply.IsInvalidArgument:
		return response{}, ErrInvalidArgument
	case reply.Error != "":
		return response{}, errors.New(reply.Error)
	}
	return reply, nil
}

// killInitProcess returns when every process in the sandbox has ended.
func (s *namespaceSandbox) killInitProcess() {
	_ = s.cmd.Process.Kill() // fails if it has ended
	_ = s.cmd.Wait()         // reports the kill
}

func (s *namespaceSandbox) RunProgram(ctx context.Context, command Command) (Result, error) {
	if err := ctx.Err(); err != nil {
		return Result{}, err
	}
	r := request{Operation: operationRun, Args: command.Args, Env: command.Env, Timeout: command.Timeout, ExcludesCPUWait: command.ExcludesCPUWait}
	if command.canFork {
		r.Operation = operationFork
	}
	if command.Stdin != nil {
		var err error
		if r.Stdin, err = io.ReadAll(command.Stdin); err != nil {
			return Result{}, err
		}
	}
	r.Env = slices.DeleteFunc(slices.Clone(r.Env), isSandboxVariable)
	reply, err := s.sendRequest(ctx, r)
	if ctx.Err() != nil {
		return Result{IsKilled: true, Err: ctx.Err()}, nil //nolint:nilerr // cancellation is the program's result
	}
	return reply.decodeResult(), err
}

func (s *namespaceSandbox) ListChangedFiles() []File {
	reply, _ := s.sendRequest(context.Background(), request{Operation: operationListFiles}) // a killed sandbox has no files
	return reply.Files
}

func (s *namespaceSandbox) Close() {
	if _, err := s.sendRequest(context.Background(), request{Operation: operationReset}); err != nil {
		s.killInitProcess()
		return
	}
	idleSandboxes.Lock()
	defer idleSandboxes.Unlock()
	idleSandboxes.list = append(idleSandboxes.list, s)
	if len(idleSandboxes.list) > runtime.GOMAXPROCS(0) {
		go idleSandboxes.list[0].killInitProcess()
		idleSandboxes.list = idleSandboxes.list[1:]
	}
}
