// Package agent runs an agent's program in a sandbox.Workspace, and converts the sandbox's
// errors to *model.Error. Its subpackages implement the kinds of model.Agent.
package agent

import (
	"context"
	"errors"
	"slices"

	"evalsh/internal/model"
	"evalsh/internal/sandbox"
)

// Outcome is the result of a program that started.
type Outcome struct {
	Stdout   string
	Files    []model.File // created or modified in the working directory
	IsKilled bool         // by the timeout, the output limit or the context
	Failure  *model.Error // nil if the program exited with status 0
}

// NewWorkspace returns a workspace whose working directory contains a.Files. Its error is KindFatal.
func NewWorkspace(a *model.Agent) (*sandbox.Workspace, error) {
	workspace, err := sandbox.New(a.Files)
	if err != nil {
		return nil, NewWorkspaceError(err)
	}
	return workspace, nil
}

// StartSandbox returns a's sandbox, or a workspace if it has none, with a.Files added. Its error is KindFatal unless
// ctx has ended.
func StartSandbox(ctx context.Context, a *model.Agent) (sandbox.Sandbox, error) {
	if a.Sandbox == nil {
		return NewWorkspace(a)
	}
	box, err := sandbox.StartSandbox(ctx, a.Sandbox.WithFiles(a.Files))
	if err != nil {
		return nil, NewSandboxError(ctx, err)
	}
	return box, nil
}

// NewSandboxError returns a KindFatal error for a sandbox that failed with err, or a KindRetry error if ctx has ended.
func NewSandboxError(ctx context.Context, err error) error {
	if ctx.Err() != nil {
		return model.Errorf(model.KindRetry, "the program was interrupted: %v", ctx.Err())
	}
	return model.Errorf(model.KindFatal, "cannot run programs in the sandbox: %v", err)
}

// NewWorkspaceError returns a KindFatal error for a failure to write to a workspace.
func NewWorkspaceError(err error) error {
	return model.Errorf(model.KindFatal, "cannot create the agent's directory: %v", err)
}

// RunProgram runs command in box with a's timeout, and adds a.Env to its environment.
// It returns an error only if the program did not start.
func RunProgram(ctx context.Context, box sandbox.Sandbox, a *model.Agent, command sandbox.Command) (Outcome, error) {
	command.Timeout = a.GetTimeout()
	command.Env = slices.Clone(command.Env)
	for name, value := range a.Env {
		command.Env = append(command.Env, name+"="+value)
	}
	result, err := box.RunProgram(ctx, command)
	if err != nil {
		return Outcome{}, classifyStartError(ctx, err)
	}
	outcome := Outcome{Stdout: result.Stdout, Files: box.ListChangedFiles(), IsKilled: result.IsKilled}
	switch {
	case result.Err == nil:
	case errors.Is(result.Err, ctx.Err()):
		outcome.Failure = model.AsError(result.Err)
	default:
		outcome.Failure = &model.Error{Kind: model.KindFailed, Message: "the agent " + result.Err.Error(), IsBilled: true}
	}
	return outcome, nil
}

func classifyStartError(ctx context.Context, err error) error {
	switch {
	case errors.Is(err, sandbox.ErrBatchFileArgument):
		return model.Errorf(model.KindFatal, "%v", err)
	case ctx.Err() != nil:
		return model.Errorf(model.KindRetry, "the agent was not started: %v", ctx.Err())
	case errors.Is(err, sandbox.ErrInvalidArgument):
		return model.Errorf(model.KindFailed, "the prompt is too long for an argument, or holds a NUL byte: give it to the agent as a file")
	}
	return model.Errorf(model.KindFatal, "cannot start the agent: %v; a program must be on PATH, have an absolute path, or be among the agent's files", err)
}
