package tool

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"time"

	"evalsh/internal/model"
	"evalsh/internal/sandbox"
	"evalsh/internal/suggest"
)

// The tools of a sandbox.
const (
	bashName   = "bash"
	pythonName = "python"
)

// NewSandboxServer returns a server whose sessions are sandboxes with config, which stop a program after timeout.
func NewSandboxServer(config sandbox.Config, filePaths []string, timeout time.Duration) *Server {
	encoded, _ := json.Marshal(config) // config has only strings, numbers and booleans
	return &Server{
		EndpointURL: "sandbox:tools", Identity: fmt.Sprintf("%s %v %s", encoded, timeout, HashFiles(config.Files)), RunsPrograms: true, HasFiles: true, FilePaths: filePaths,
		OpenSession: func(ctx context.Context, files []model.File) (Session, error) {
			started, err := sandbox.StartSandbox(ctx, config.WithFiles(files))
			if err != nil {
				return nil, err
			}
			return &sandboxSession{sandbox: started, config: config, timeout: timeout}, nil
		},
	}
}

// NewSandboxTool returns the tool "bash" or "python" of a result of NewSandboxServer.
func NewSandboxTool(server *Server, name string) (*Tool, error) {
	const persistence = " and returns its output. Files in the working directory persist between calls. Variables and background processes do not."
	description, parameter := "Runs a bash command"+persistence, "command"
	switch name {
	case bashName:
	case pythonName:
		description, parameter = "Runs a Python program"+persistence+" Use print to show a value.", "code"
	default:
		return nil, suggest.NewUnknownError("sandbox tool", name, []string{bashName, pythonName})
	}
	const schema = `{"type":"object","properties":{%[1]q:{"type":"string"}},"required":[%[1]q],"additionalProperties":false}`
	t, err := New(model.Tool{Name: name, Description: description, Parameters: fmt.Appendf(nil, schema, parameter)})
	if err != nil {
		return nil, err
	}
	t.Server = server
	t.RemoteName = name
	return t, nil
}

var _ FileSession = (*sandboxSession)(nil)

type sandboxSession struct {
	sandbox sandbox.Sandbox
	config  sandbox.Config
	timeout time.Duration
}

// CallTool returns the program's standard output and standard error. A program that fails or exceeds a limit is an
// error result.
func (s *sandboxSession) CallTool(ctx context.Context, name, arguments string) (Result, error) {
	var input struct{ Command, Code string }
	if err := json.Unmarshal([]byte(arguments), &input); err != nil {
		return Result{}, err
	}
	command := sandbox.Command{Args: []string{"bash", "-c", input.Command}, Env: []string{"LANG=C.UTF-8"}, Timeout: s.timeout, ExcludesCPUWait: true}
	if name == pythonName {
		python, err := s.config.FindPython()
		if err != nil {
			return Result{}, model.Errorf(model.KindFatal, "%v", err)
		}
		command.Args = []string{python, "-u", "-"}
		command.Stdin = strings.NewReader(input.Code)
	}
	result, err := s.sandbox.RunProgram(ctx, command)
	switch {
	case ctx.Err() != nil:
		return Result{}, ctx.Err()
	case errors.Is(err, sandbox.ErrInvalidArgument):
		return NewErrorResult("the command is too long or contains a NUL byte"), nil
	case err != nil:
		return Result{}, model.Errorf(model.KindFatal, "%v", err)
	case result.Err == nil:
		return Result{Text: result.Stdout + result.Stderr}, nil
	}
	if exit, ok := errors.AsType[*sandbox.ExitError](result.Err); ok {
		exit.LastLines = "" // the result contains all of standard error
	}
	return NewErrorResult("The program %v.\n%s%s", result.Err, result.Stdout, result.Stderr), nil
}

func (s *sandboxSession) ListChangedFiles() []model.File { return s.sandbox.ListChangedFiles() }

func (s *sandboxSession) HasOwnState() bool { return true }

func (s *sandboxSession) Close() { s.sandbox.Close() }
