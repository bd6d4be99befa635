package claudecode_test

import (
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"evalsh/internal/model"
	"evalsh/internal/provider"
	"evalsh/internal/providertest"
	"evalsh/internal/transcript"
	"evalsh/internal/wire"
)

func newPluginFiles() []model.File {
	return []model.File{
		{Path: ".claude-plugin/plugin.json", Data: []byte(`{"name": "orchard"}`)},
		{Path: "skills/password/SKILL.md", Data: []byte("---\ndescription: Gives the password\n---\nThe password is kumquat.\n")},
		{Path: "evals/case/graders/rubric.md", Data: []byte("says kumquat")},
	}
}

func newRequest(prompt string, plugin []model.File) *model.Request {
	return &model.Request{
		Model:    model.Model{Vendor: "anthropic", Name: "claude-sonnet-5"},
		Messages: []transcript.Message{{Role: transcript.User, Content: prompt}},
		Agent:    &model.Agent{Kind: model.ClaudeCode, Plugin: plugin},
	}
}

func sendRequest(t *testing.T, registry *provider.Registry, r *model.Request) (*model.Reply, *model.Error) {
	t.Helper()
	if err := provider.ValidateRequest(r); err != nil {
		t.Fatal(err)
	}
	client, err := registry.GetClient(r)
	if err != nil {
		return nil, model.AsError(err)
	}
	reply, err := client.Call(t.Context(), r)
	if err != nil {
		return nil, model.AsError(err)
	}
	return reply, nil
}

// installFakeClaude prepends a shell script named claude to PATH, and returns a registry for a loopback server.
func installFakeClaude(t *testing.T, script string) *provider.Registry {
	if runtime.GOOS == "windows" {
		t.Skip("needs sh")
	}
	dir := t.TempDir()
	if err := os.WriteFile(filepath.Join(dir, "claude"), []byte("#!/bin/sh\n"+script), 0o700); err != nil {
		t.Fatal(err)
	}
	t.Setenv("PATH", dir+string(os.PathListSeparator)+os.Getenv("PATH"))
	return providertest.StartServer(t, providertest.CycleTexts("")).NewRegistry()
}

const (
	initWithoutPlugin   = `echo '{"type":"system","subtype":"init","plugins":[{"name":"x","path":"builtin"}]}';`
	initWithPlugin      = `echo '{"type":"system","subtype":"init","plugins":[{"name":"orchard","path":"/p"}]}';`
	initWithPluginError = `echo '{"type":"system","subtype":"init","plugins":[{"name":"orchard","path":"/p"}],"plugin_errors":[{"message":"bad hook"}]}';`
	assistantMessage    = `echo '{"type":"assistant","message":{"id":"m","content":[{"type":"text","text":"so far"}]}}';`
	successResult       = `echo '{"type":"result","subtype":"success","result":"done","total_cost_usd":0.25}';`
)

func TestCall_ClassifiesFailures(t *testing.T) {
	for _, c := range []struct {
		script   string
		kind     model.Kind
		fragment string
	}{
		{initWithoutPlugin + successResult, model.KindFatal, "lists no plugin"},
		{initWithPluginError + successResult, model.KindFatal, "bad hook"},
		{successResult, model.KindFailed, "without a whole stream"},
		{initWithPlugin + assistantMessage, model.KindFailed, "without a whole stream"},
		{initWithPlugin + "echo crashed >&2; exit 2", model.KindFailed, "crashed"},
		{"echo 'error: unknown option --tools' >&2; exit 1", model.KindFatal, "unknown option"},
		{initWithPlugin + `echo '{"type":"result","subtype":"success","is_error":true,"api_error_status":401,"result":"no"}'`, model.KindFatal, "check ANTHROPIC_API_KEY"},
	} {
		t.Run(c.fragment, func(t *testing.T) {
			_, err := sendRequest(t, installFakeClaude(t, c.script), newRequest("hi", newPluginFiles()))
			if err == nil || err.Kind != c.kind || !strings.Contains(err.Message, c.fragment) || !err.IsBilled {
				t.Errorf("got %#v, expected kind %v and %q", err, c.kind, c.fragment)
			}
		})
	}
}

func TestCall_ReturnsReplyAtMaxTurns(t *testing.T) {
	script := initWithoutPlugin + assistantMessage + `echo '{"type":"result","subtype":"error_max_turns","is_error":true,"total_cost_usd":0.5}'; exit 1`
	reply, err := sendRequest(t, installFakeClaude(t, script), newRequest("hi", nil))
	if err != nil {
		t.Fatal(err)
	}
	actual := []any{reply.Text, reply.StopReason, *reply.CostUSD, reply.Transcript[0].Content}
	if diff := cmp.Diff([]any{"so far", wire.StopMaxTurns, 0.5, "hi"}, actual); diff != "" {
		t.Errorf("(-expected +actual):\n%s", diff)
	}
}

func TestCall_PassesFlagsAndCopiesPlugin(t *testing.T) {
	r := newRequest("-x", newPluginFiles())
	r.Settings.Temperature = new(0.0)
	r.Agent.MaxTurns = 3
	r.Agent.MaxCostUSD = new(0.3)
	r.Agent.AllowedTools = []string{"Bash(git *)", "Bash(ls)"}
	reply, err := sendRequest(t, installFakeClaude(t, `printf '%s|' "$@" > args; ls ../plugin > listing;`+initWithPlugin+successResult), r)
	if err != nil {
		t.Fatal(err)
	}
	for _, expected := range []string{"--tools|Bash,Skill|--allowedTools|Bash(git *),Bash(ls),Skill|", "--max-turns|3|", "--max-budget-usd|0.3|", "--plugin-dir|"} {
		if args := string(reply.Files[0].Data); !strings.Contains(args, expected) {
			t.Errorf("arguments: got %s, expected substring %s", args, expected)
		}
	}
	if listing := string(reply.Files[1].Data); listing != "skills\n" {
		t.Errorf("plugin directory listing: got %q, expected only skills", listing)
	}
	if reply.EffectiveSettings.Temperature != nil || len(reply.Notes) != 1 {
		t.Errorf("got %+v with notes %v, expected no temperature and 1 note", reply.EffectiveSettings, reply.Notes)
	}
}

func TestGetClient_ReturnsFatalErrorWithoutProgram(t *testing.T) {
	t.Setenv("PATH", t.TempDir())
	_, err := sendRequest(t, providertest.StartServer(t, providertest.CycleTexts("")).NewRegistry(), newRequest("hi", nil))
	if err == nil || err.Kind != model.KindFatal || !strings.Contains(err.Message, "npm install") {
		t.Errorf("got %#v, expected a fatal error that mentions npm install", err)
	}
}

func TestCall_PassesNoPromptAsAnArgument(t *testing.T) {
	const prompt, system = "first line\r\nsecond \"line\" & %PATH%\n", "system line 1\nsystem line 2"
	r := newRequest(prompt, nil)
	r.Messages = append(r.Messages, transcript.Message{Role: transcript.System, Content: system})
	script := `echo "$@" > args; cat > input; while [ "$1" != --append-system-prompt-file ]; do shift; done; cat "$2" > system;`
	reply, err := sendRequest(t, installFakeClaude(t, script+initWithoutPlugin+successResult), r)
	if err != nil {
		t.Fatal(err)
	}
	if args := string(reply.Files[0].Data); strings.Contains(args, "line") {
		t.Errorf("got a prompt in the arguments %q, expected it only on standard input", args)
	}
	if diff := cmp.Diff([]string{prompt, system}, []string{string(reply.Files[1].Data), string(reply.Files[2].Data)}); diff != "" {
		t.Errorf("(-expected +got):\n%s", diff)
	}
}

// effortCases contains the reasoning setting that Claude Code sends; "" is the model's default.
// TestCall_RecordsTheEffortThatTheRealProgramSends checks them against the program.
var effortCases = []struct{ model, requestedEffort, sentEffort string }{
	{"claude-haiku-4-5", "medium", ""},
	{"claude-haiku-4-5", "none", "none"},
	{"claude-sonnet-4-5-20250929", "max", ""},
	{"claude-opus-4-1", "high", ""},
	{"claude-opus-4-5", "low", "low"},
	{"claude-opus-4-5-20251101", "max", "high"},
	{"claude-sonnet-4-6", "xhigh", "high"},
	{"claude-opus-4-6", "max", "max"},
	{"claude-opus-4-7", "xhigh", "xhigh"},
	{"claude-sonnet-5", "minimal", "low"},
	{"claude-sonnet-5", "none", "none"},
	{"claude-opus-5-6", "none", ""},
	{"claude-fable-5", "none", ""},
}

func TestCall_RecordsTheEffortThatIsSent(t *testing.T) {
	registry := installFakeClaude(t, initWithoutPlugin+successResult)
	for _, c := range effortCases {
		t.Run(c.model+"/"+c.requestedEffort, func(t *testing.T) {
			r := newRequest("hi", nil)
			r.Model.Name, r.Settings.Reasoning = c.model, c.requestedEffort
			reply, err := sendRequest(t, registry, r)
			if err != nil {
				t.Fatal(err)
			}
			if diff := cmp.Diff(c.sentEffort, reply.EffectiveSettings.Reasoning); diff != "" {
				t.Errorf("(-expected +got):\n%s", diff)
			}
			if hasNote := len(reply.Notes) > 0; hasNote != (c.sentEffort != c.requestedEffort) {
				t.Errorf("got notes %q, expected one only for a changed effort", reply.Notes)
			}
		})
	}
}
