// Package claudecode runs Claude Code as an agent, with or without a plugin.
package claudecode

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"os/exec"
	"path"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"evalsh/internal/agent"
	"evalsh/internal/model"
	"evalsh/internal/provider"
	"evalsh/internal/sandbox"
	"evalsh/internal/transcript"
	"evalsh/internal/wire"
)

const (
	pluginDirectory  = "plugin"
	promptDirectory  = "prompt"
	systemPromptFile = "system.txt"
)

type client struct {
	program string
	env     []string
}

// New is the provider.Driver for model.ClaudeCode.
func New(c provider.Connection) (provider.Client, error) {
	program, err := exec.LookPath("claude")
	if err != nil {
		return nil, errors.New("claude is not on PATH: install it with npm install -g @anthropic-ai/claude-code")
	}
	return client{program, slices.Concat(c.Env, []string{
		"ANTHROPIC_API_KEY=" + cmp.Or(c.Key, "unset"), // without a key it would use the user's login
		"CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC=1",
		"CLAUDE_CODE_DISABLE_LEGACY_MODEL_REMAP=1", // otherwise the latest Opus answers for Opus 4 and 4.1
		// Two retries recover a partly billed run; the default of 10 delays an invalid-key error by minutes.
		"CLAUDE_CODE_MAX_RETRIES=2",
	})}, nil
}

func (c client) Call(ctx context.Context, r *model.Request) (*model.Reply, error) {
	workspace, err := agent.NewWorkspace(r.Agent)
	if err != nil {
		return nil, err
	}
	defer workspace.Close()
	effective := computeEffectiveSettings(r)
	system, turns := r.SplitSystem()
	args := c.buildArguments(r, effective.Reasoning)
	if r.Agent.Plugin != nil {
		if err := workspace.CreateDirectory(pluginDirectory, r.Agent.ListPluginFiles()); err != nil {
			return nil, agent.NewWorkspaceError(err)
		}
		args = append(args, "--plugin-dir", workspace.GetPath(pluginDirectory))
	}
	// On Windows the program is a batch file, whose arguments a shell parses, so no prompt is an argument.
	if system != "" {
		if err := workspace.CreateDirectory(promptDirectory, []model.File{{Path: systemPromptFile, Data: []byte(system)}}); err != nil {
			return nil, agent.NewWorkspaceError(err)
		}
		args = append(args, "--append-system-prompt-file", filepath.Join(workspace.GetPath(promptDirectory), systemPromptFile))
	}
	command := sandbox.Command{Args: args, Env: c.buildEnvironment(effective.Settings), Stdin: strings.NewReader(turns[0].Content)}
	outcome, err := agent.RunProgram(ctx, workspace, r.Agent, command)
	if err != nil {
		return nil, err
	}
	// A line that is not JSON does not invalidate a paid run; Reply.Stream retains it.
	session, _ := wire.ReadSession(strings.NewReader(outcome.Stdout))
	reply := &model.Reply{
		Text: session.Output, StopReason: session.StopReason, Usage: session.Usage, CostUSD: session.CostUSD,
		Version: session.Model, Fingerprint: strings.TrimSpace("claude-code " + session.Version),
		EffectiveSettings: effective.Settings, Notes: effective.Notes, Stream: outcome.Stdout, Files: outcome.Files,
		Transcript: append([]transcript.Message{{Role: transcript.User, Content: turns[0].Content}}, session.Transcript...),
	}
	for _, tool := range slices.Compact(slices.Sorted(slices.Values(session.DeniedTools))) {
		reply.Notes = append(reply.Notes, "the agent was denied "+tool)
	}
	if e := findFailure(r.Agent, session, outcome); e != nil {
		e.IsBilled = session.CostUSD == nil || *session.CostUSD > 0
		e.PartialReply = reply
		return nil, e
	}
	return reply, nil
}

func (c client) buildEnvironment(s model.Settings) []string {
	env := slices.Clip(c.env)
	if s.MaxTokens != nil {
		env = append(env, "CLAUDE_CODE_MAX_OUTPUT_TOKENS="+strconv.FormatInt(*s.MaxTokens, 10))
	}
	if s.Reasoning == model.NoReasoning {
		env = append(env, "MAX_THINKING_TOKENS=0")
	}
	return env
}

func (c client) buildArguments(r *model.Request, effort string) []string {
	config := r.Agent
	available, allowed := formatTools(config.AllowedTools)
	args := []string{
		c.program, "-p", "--output-format", "stream-json", "--verbose", "--model", r.Model.Name,
		"--permission-mode", "dontAsk", "--tools", available, "--allowedTools", allowed,
		"--setting-sources", selectSettingSources(config.Files), "--no-session-persistence",
	}
	if !slices.ContainsFunc(config.Plugin, declaresMCPServers) {
		args = append(args, "--strict-mcp-config") // this flag also disables a plugin's MCP servers
	}
	appendFlag := func(isSet bool, flag, value string) {
		if isSet {
			args = append(args, flag, value)
		}
	}
	appendFlag(len(config.DisallowedTools) > 0, "--disallowedTools", strings.Join(config.DisallowedTools, ","))
	appendFlag(config.MaxTurns > 0, "--max-turns", strconv.Itoa(config.MaxTurns))
	appendFlag(effort != "" && effort != model.NoReasoning, "--effort", effort)
	if limit := config.MaxCostUSD; limit != nil {
		appendFlag(*limit > 0, "--max-budget-usd", strconv.FormatFloat(*limit, 'f', -1, 64))
	}
	return args
}

// selectSettingSources returns "project" if files contain instructions or skills, so that Claude Code loads
// them. Otherwise an arm that differs only by a CLAUDE.md would equal the control.
func selectSettingSources(files []model.File) string {
	for _, f := range files {
		if name := path.Base(f.Path); name == "CLAUDE.md" || name == "AGENTS.md" || strings.HasPrefix(f.Path, ".claude/") {
			return "project"
		}
	}
	return ""
}

func declaresMCPServers(f model.File) bool {
	return f.Path == ".mcp.json" || (f.Path == ".claude-plugin/plugin.json" && bytes.Contains(f.Data, []byte(`"mcpServers"`)))
}

// formatTools returns the comma-separated tool names and permission rules, such as Bash and Bash(git *).
// Skill is included in every arm, because a plugin's skills reach the model only through it.
func formatTools(rules []string) (available, allowed string) {
	if len(rules) == 0 {
		rules = []string{"Read", "Glob", "Grep"}
	}
	var names []string
	for _, rule := range rules {
		if name, _, _ := strings.Cut(rule, "("); !slices.Contains(names, name) {
			names = append(names, name)
		}
	}
	if !slices.Contains(names, "Skill") {
		names = append(names, "Skill")
		rules = append(slices.Clip(rules), "Skill")
	}
	return strings.Join(names, ","), strings.Join(rules, ",")
}

// findFailure returns the error of a run, or nil. The session takes precedence over the exit status, which
// is 0 for a plugin that did not load and 1 for an answer that reached max_turns.
func findFailure(config *model.Agent, s wire.Session, outcome agent.Outcome) *model.Error {
	switch {
	case s.IsStarted && config.Plugin != nil && (len(s.Plugins) == 0 || len(s.PluginErrors) > 0):
		return model.Errorf(model.KindFatal, "the plugin did not load, so this arm would be a control: %s",
			cmp.Or(strings.Join(s.PluginErrors, "; "), "Claude Code lists no plugin"))
	case s.APIError != nil:
		return classifyAPIError(s.APIError)
	case s.IsFinished && (s.IsStarted || config.Plugin == nil):
		return nil
	case outcome.Failure == nil:
		return model.Errorf(model.KindFailed, "Claude Code ended without a whole stream")
	case !s.IsStarted && !outcome.IsKilled && strings.Contains(outcome.Failure.Message, "option"):
		outcome.Failure.Kind = model.KindFatal // this version of Claude Code rejects a flag, so every run would fail
	}
	return outcome.Failure
}

func classifyAPIError(apiError *wire.APIError) *model.Error {
	e := provider.ClassifyError(apiError, nil)
	message := strings.ToLower(apiError.Message)
	switch {
	case e.Kind == model.KindRejected:
		e.Kind = model.KindFailed // Claude Code built the request, so omitting a setting cannot fix it
		e.Setting = ""
	case apiError.Status == 0 && strings.HasPrefix(message, "api error") && strings.Contains(message, "connect"):
		e.Kind = model.KindUnreachable
	}
	return e
}
