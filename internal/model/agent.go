package model

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"evalsh/internal/digest"
	"evalsh/internal/sandbox"
)

// The kinds of Agent.
const (
	Command    = "command"
	ClaudeCode = "claude-code"
)

// PromptArgument is the placeholder for the prompt in Agent.Command.
const PromptArgument = "{prompt}"

// DefaultAgentTimeout applies if Agent.Timeout is 0.
const DefaultAgentTimeout = 5 * time.Minute

// Agent is a program that answers the request's single user message in a new temporary directory.
type Agent struct {
	Kind       string
	Files      []File            // written to the working directory before the run
	Env        map[string]string // names start with EVAL_
	Timeout    time.Duration     // 0 for DefaultAgentTimeout
	MaxCostUSD *float64          // the declared limit of one run

	// Command is a program and its arguments, run without a shell. An argument equal to PromptArgument is
	// replaced by the prompt; if there is none, the prompt is appended. A relative program path with a
	// slash refers to one of Files.
	Command []string
	// Sandbox isolates Command. If it is nil, the program has the user's permissions.
	Sandbox *sandbox.Config

	// The remaining fields apply to ClaudeCode.
	Plugin          []File // the files of the plugin directory; nil for no plugin
	MaxTurns        int    // 0 for the program's default
	AllowedTools    []string
	DisallowedTools []string
}

// File is an input or output file of an agent.
type File = sandbox.File

// Validate returns an error if a cannot be run as described, or could expose an API key.
func (a *Agent) Validate() error {
	switch {
	case a.Kind != Command && a.Kind != ClaudeCode:
		return fmt.Errorf("unknown agent %q: expected %q or %q", a.Kind, Command, ClaudeCode)
	case a.Kind == Command && (len(a.Command) == 0 || a.Command[0] == "" || a.Command[0] == PromptArgument):
		return errors.New("command: got no program, expected its name as the first element")
	case slices.ContainsFunc(a.Command, func(arg string) bool { return arg != PromptArgument && strings.Contains(arg, PromptArgument) }):
		return errors.New(`{prompt} must be a whole argument, so that no shell interprets it; write ["sh", "-c", "agent \"$1\"", "sh", "{prompt}"]`)
	case isPromptShellScript(a.Command):
		return errors.New(`the prompt would be run as a script: pass the script after -c, and read the prompt there as "$1"`)
	case a.Plugin != nil && !slices.ContainsFunc(a.Plugin, isPluginPart):
		return errors.New("plugin: the directory contains no .claude-plugin/plugin.json, skills, commands, agents or hooks; pass the plugin's root directory")
	case a.Kind == ClaudeCode && slices.ContainsFunc(a.Files, isClaudeSettings):
		return errors.New("files: got .claude/settings.json, which could send the API key to another host; put hooks in a plugin, and permissions in allowed_tools")
	case a.Timeout < 0:
		return fmt.Errorf("timeout: got %v, expected a duration above 0", a.Timeout)
	case a.MaxTurns < 0:
		return fmt.Errorf("max_turns: got %d, expected 1 or more", a.MaxTurns)
	case !isInRange(a.MaxCostUSD, math.MaxFloat64):
		return fmt.Errorf("max_cost_usd: got %v, expected 0 or more dollars", *a.MaxCostUSD)
	}
	for name := range a.Env {
		if !strings.HasPrefix(name, "EVAL_") || strings.Contains(name, "=") {
			return fmt.Errorf("env: got variable %q, expected a name that starts with EVAL_", name)
		}
	}
	for _, f := range slices.Concat(a.Files, a.Plugin) {
		if !filepath.IsLocal(filepath.FromSlash(f.Path)) {
			return fmt.Errorf("files: path %q is outside the agent's directory", f.Path)
		}
	}
	return nil
}

// ExpandArguments returns a copy of command with each PromptArgument replaced by prompt, or with
// prompt appended if there is none.
func ExpandArguments(command []string, prompt string) []string {
	if !slices.Contains(command, PromptArgument) {
		return slices.Concat(command, []string{prompt})
	}
	args := slices.Clone(command)
	for i, arg := range command {
		if arg == PromptArgument {
			args[i] = prompt
		}
	}
	return args
}

// isPromptShellScript reports whether command passes the prompt as the script argument of a shell's -c option.
func isPromptShellScript(command []string) bool {
	args := ExpandArguments(command, PromptArgument)
	promptIndex := slices.Index(args, PromptArgument)
	return promptIndex >= 2 && strings.HasPrefix(args[promptIndex-1], "-") && strings.HasSuffix(args[promptIndex-1], "c") &&
		slices.Contains([]string{"sh", "bash", "dash", "zsh", "ksh", "fish"}, path.Base(args[0]))
}

func isClaudeSettings(f File) bool {
	return strings.EqualFold(path.Clean(f.Path), ".claude/settings.json")
}

func (r *Request) validateAgent() error {
	_, turns := r.SplitSystem()
	switch {
	case len(turns) != 1 || len(turns[0].Images) > 0:
		return errors.New("an agent requires exactly one user message without images; pass images as files")
	case r.Schema != nil:
		return errors.New("schema: got a schema, expected none for an agent")
	case r.Agent.Sandbox != nil && !r.Agent.Sandbox.HasNetwork && r.Model.Vendor != "":
		return fmt.Errorf("sandbox: got no network, expected network = True so that the agent can reach %s", r.Model.ID())
	case r.Agent.Kind == ClaudeCode && len(r.Settings.Extra) > 0:
		return errors.New("extra: got request fields, expected none for Claude Code")
	}
	return r.Agent.Validate()
}

type canonicalAgent struct {
	Kind            string            `json:"kind"`
	Files           map[string]string `json:"files,omitempty"`
	Env             map[string]string `json:"env,omitempty"`
	TimeoutMS       int64             `json:"timeout_ms,omitempty"`
	MaxCostUSD      *float64          `json:"max_cost_usd,omitempty"`
	Command         []string          `json:"command,omitempty"`
	Plugin          map[string]string `json:"plugin,omitempty"`
	MaxTurns        int               `json:"max_turns,omitempty"`
	AllowedTools    []string          `json:"allowed_tools,omitempty"`
	DisallowedTools []string          `json:"disallowed_tools,omitempty"`
	Sandbox         *canonicalSandbox `json:"sandbox,omitempty"`
}

type canonicalSandbox struct {
	sandbox.Config
	FileDigests map[string]string `json:"files,omitempty"`
}

func buildCanonicalSandbox(config *sandbox.Config) *canonicalSandbox {
	if config == nil {
		return nil
	}
	return &canonicalSandbox{*config, computeFileDigests(config.Files)}
}

func (a *Agent) buildCanonical() *canonicalAgent {
	if a == nil {
		return nil
	}
	// Recorded keys depend on this set of files, which is a superset of ListPluginFiles.
	plugin := excludePaths(a.Plugin, defaultSuitePath)
	return &canonicalAgent{
		Kind: a.Kind, Files: computeFileDigests(a.Files), Env: a.Env, TimeoutMS: a.Timeout.Milliseconds(),
		MaxCostUSD: a.MaxCostUSD, Command: a.Command, Plugin: computeFileDigests(plugin), MaxTurns: a.MaxTurns,
		AllowedTools: a.AllowedTools, DisallowedTools: a.DisallowedTools, Sandbox: buildCanonicalSandbox(a.Sandbox),
	}
}

// computeFileDigests returns the SHA-256 of each file by path. It ignores file modes, which differ between
// systems.
func computeFileDigests(files []File) map[string]string {
	byPath := make(map[string]string, len(files))
	for _, f := range files {
		byPath[f.Path] = digest.ComputeHex(f.Data)
	}
	return byPath
}

// GetTimeout returns a.Timeout, or DefaultAgentTimeout if that is 0.
func (a *Agent) GetTimeout() time.Duration { return cmp.Or(a.Timeout, DefaultAgentTimeout) }
