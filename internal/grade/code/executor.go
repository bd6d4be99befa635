package code

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"sync"

	"golang.org/x/sync/semaphore"

	"evalsh/internal/agent"
	"evalsh/internal/model"
	"evalsh/internal/sandbox"
)

// The recorded stop reasons of a program.
const (
	stopPassed = "passed"
	stopFailed = "failed"
)

// timeoutFailurePrefix starts the recorded failure of a program that timed out.
const timeoutFailurePrefix = "the program timed out"

// maxStreamBytes bounds what is recorded of standard output, and of standard error.
const maxStreamBytes = 4 << 10

// coreSlots limits concurrency to one program per core, so that CPU contention causes no timeout.
var coreSlots = semaphore.NewWeighted(int64(runtime.GOMAXPROCS(0)))

// executor is the dispatch.Executor of the graders' requests. A request has one message per template, whose role is
// the file's path.
type executor struct{}

func (executor) GetEndpointURL() string { return "sandbox" }

func (executor) EstimateMaxCost(*model.Request) (float64, error) { return 0, nil }

// GetConcurrency returns twice the size of coreSlots, so that a program is queued while another one's result is being
// recorded.
func (executor) GetConcurrency() int { return 2 * runtime.GOMAXPROCS(0) }

func (executor) Execute(ctx context.Context, request *model.Request) (*model.Reply, error) {
	result, err := runProgram(ctx, request)
	if err != nil || ctx.Err() != nil {
		return nil, agent.NewSandboxError(ctx, err)
	}
	reply := &model.Reply{StopReason: stopPassed}
	var parts []string
	if result.Err != nil {
		reply.StopReason = stopFailed
		parts = append(parts, describeFailure(result.Err))
	}
	for _, stream := range []string{result.Stdout, result.Stderr} {
		if text := strings.TrimSpace(stream); text != "" {
			parts = append(parts, truncateMiddle(text))
		}
	}
	reply.Text = strings.Join(parts, "\n")
	if result.HasTimedOut() { // it depends on the machine, so it is a failure, which --retry-failed runs again
		return nil, model.Errorf(model.KindFailed, "%s", reply.Text)
	}
	return reply, nil
}

func runProgram(ctx context.Context, request *model.Request) (sandbox.Result, error) {
	if err := coreSlots.Acquire(ctx, 1); err != nil {
		return sandbox.Result{}, err
	}
	defer coreSlots.Release(1)
	program := request.Agent
	var files []sandbox.File
	if program.Kind == kindCommand {
		for _, message := range request.Messages {
			files = append(files, sandbox.File{Path: message.Role, Data: []byte(message.Content), IsExecutable: true})
		}
	}
	config := program.Sandbox.WithFiles(files)
	box, err := sandbox.StartSandbox(ctx, config)
	if err != nil {
		return sandbox.Result{}, err
	}
	defer box.Close()
	if program.Kind == kindPython {
		return sandbox.RunPython(ctx, box, config, request.Messages[0].Content, program.Timeout)
	}
	result, err := box.RunProgram(ctx, sandbox.Command{Args: program.Command, Env: []string{"LANG=C.UTF-8"}, Timeout: program.Timeout, ExcludesCPUWait: true})
	if result.Err != nil {
		err = checkMissingTool(program.Command, result.Stderr)
	}
	return result, err
}

// getNotFoundPattern matches the message of dash, bash or ash for a missing command. Its groups are the name of the
// script and of the command.
var getNotFoundPattern = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(?m)^(\S+): (?:line )?\d+: (?:exec: )?(\S+): (?:command )?not found$`)
})

// checkMissingTool returns an error if stderr shows that a shell lacked a program which command's own script names, or
// which a system's wrapper script needs. Every record would fail for that reason, whatever its answer.
func checkMissingTool(command []string, stderr string) error {
	words := strings.Fields(strings.Join(command[1:], " "))
	for _, match := range getNotFoundPattern().FindAllStringSubmatch(stderr, -1) {
		script, tool := match[1], match[2]
		isRelativePath := strings.Contains(tool, "/") && !strings.HasPrefix(tool, "/") // such as a binary that did not compile
		isInCommand := script == command[0] && slices.Contains(words, tool)
		if !isRelativePath && (isInCommand || strings.HasPrefix(script, "/usr/")) {
			return fmt.Errorf("%s was not found; install it, or add its directory with create_sandbox(read_only = […])", tool)
		}
	}
	return nil
}

func describeFailure(err error) string {
	if exit, ok := errors.AsType[*sandbox.ExitError](err); ok {
		return "the program ended with " + exit.Status
	}
	return "the program " + err.Error()
}

// truncateMiddle returns text, or its start and end if it has over maxStreamBytes.
func truncateMiddle(text string) string {
	if len(text) <= maxStreamBytes {
		return text
	}
	return strings.ToValidUTF8(text[:maxStreamBytes/2]+"\n[…]\n"+text[len(text)-maxStreamBytes/2:], "")
}
