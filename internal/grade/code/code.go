// Package code provides graders that run a program in a sandbox. Each distinct program is one recorded call.
package code

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"evalsh/internal/dispatch"
	"evalsh/internal/grade"
	"evalsh/internal/model"
	"evalsh/internal/record"
	"evalsh/internal/sandbox"
	"evalsh/internal/transcript"
)

// The kinds of grader. They are part of the keys of recorded calls.
const (
	kindPython  = "run_python"
	kindCommand = "run_command"
)

// Runner contains the settings that all graders of this package share.
type Runner struct {
	Sandbox sandbox.Config
	Timeout time.Duration // of one program; greater than 0
}

// FileTemplate is a file whose content is a template over the record's columns.
type FileTemplate struct{ Path, Template string }

// NewPythonGrader returns a grader that passes a record if the template program runs to its end without an error.
func (r Runner) NewPythonGrader(program string) (*grade.Grader, error) {
	if strings.TrimSpace(program) == "" {
		return nil, errors.New("program: got an empty string, expected Python source")
	}
	return r.newGrader(kindPython, program, nil, []FileTemplate{{"program", program}}), nil
}

// NewCommandGrader returns a grader that writes files, and passes a record if command then exits with status 0.
func (r Runner) NewCommandGrader(command []string, files []FileTemplate) (*grade.Grader, error) {
	switch {
	case len(command) == 0 || command[0] == "":
		return nil, errors.New("command: got no program, expected its name as the first element")
	case len(command) == 1 && strings.Contains(command[0], " ") && !strings.HasPrefix(command[0], "/"):
		return nil, fmt.Errorf(`command: got %q, expected a list of a program and its arguments; for a shell, write ["sh", "-c", %[1]q]`, command[0])
	case slices.ContainsFunc(command, func(arg string) bool {
		return strings.Contains(arg, "{output}") || strings.Contains(arg, "{output_code}")
	}):
		return nil, errors.New("command: got a placeholder, expected constant arguments; put the answer in one of files")
	}
	for _, file := range files {
		if err := r.Sandbox.WithFiles([]sandbox.File{{Path: file.Path}}).Validate(); err != nil {
			return nil, err
		}
	}
	return r.newGrader(kindCommand, strings.Join(command, " "), command, files), nil
}

func (r Runner) newGrader(kind, text string, command []string, files []FileTemplate) *grade.Grader {
	grader := &grade.Grader{Kind: kind, Text: text, Scale: grade.NewUnitScale()}
	resolve := func(answers []dispatch.Answer) (grade.Result, record.Judgment) {
		result := readVerdict(answers[0])
		return result, grader.NewJudgment(result)
	}
	grader.Check = func(row *grade.Row) (grade.Result, error) {
		request := model.Request{Agent: &model.Agent{Kind: kind, Command: command, Timeout: r.Timeout, Sandbox: &r.Sandbox}}
		// The contents are messages, which the store retains in full; it retains only the digests of an agent's files.
		for _, file := range files {
			content, err := fillTemplate(row, file, kind)
			if missing, ok := errors.AsType[missingValueError](err); ok {
				return grade.NewUngradedResult(missing.Error()), nil
			}
			if err != nil {
				return grade.Result{}, fmt.Errorf("graders.%s: %s: %w", kind, file.Path, err)
			}
			request.Messages = append(request.Messages, transcript.Message{Role: file.Path, Content: content})
		}
		call := dispatch.Call{Request: request, Role: record.RoleProgram, Executor: executor{}}
		return grade.NewPendingResult(row, grade.CallRequest{Call: call, VoteCount: 1, IsShared: true, Resolve: resolve}), nil
	}
	return grader
}

func readVerdict(answer dispatch.Answer) grade.Result {
	switch {
	case strings.HasPrefix(answer.Failure, timeoutFailurePrefix):
		return grade.Result{Reason: answer.Failure}
	case answer.Failure != "":
		return grade.NewUngradedResult("the program could not be run: " + answer.Failure)
	case answer.StopReason == stopPassed:
		return grade.Result{Score: 1, Reason: answer.Text}
	}
	return grade.Result{Reason: answer.Text}
}
