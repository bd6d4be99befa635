package claudecode_test

import (
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"evalsh/internal/model"
	"evalsh/internal/providertest"
	"evalsh/internal/transcript"
	"evalsh/internal/wire"
)

// startServerForRealProgram skips the test unless EVALSH_TEST_CLAUDE is set, with claude on PATH.
func startServerForRealProgram(t *testing.T, script providertest.Handler) *providertest.Server {
	if os.Getenv("EVALSH_TEST_CLAUDE") == "" {
		t.Skip("set EVALSH_TEST_CLAUDE=1 to run the real program against a server on loopback")
	}
	return providertest.StartServer(t, script)
}

func TestCall_LoadsPluginInRealProgram(t *testing.T) {
	server := startServerForRealProgram(t, func(c providertest.Call) providertest.Answer {
		switch {
		case strings.Contains(c.RawBody, "The password is kumquat"):
			return providertest.Answer{Text: "kumquat"}
		case strings.Contains(c.RawBody, "orchard:password"):
			return providertest.Answer{Tool: "Skill", ToolInput: map[string]any{"skill": "orchard:password"}}
		}
		return providertest.Answer{Text: "no idea"}
	})
	const prompt = "--version $(id) what is the password?"
	control, err := sendRequest(t, server.NewRegistry(), newRequest(prompt, nil))
	if err != nil || control.Text != "no idea" || *control.Usage.Output != 5 || *control.CostUSD <= 0 {
		t.Fatalf("control: got %+v, %v, expected the text `no idea`, 5 output tokens and a cost", control, err)
	}
	if sent := server.GetCalls()[0]; sent.Key != providertest.Key || !strings.Contains(sent.RawBody, prompt) {
		t.Errorf("the server got key %q and prompt %q, expected %q and %q", sent.Key, sent.Prompt, providertest.Key, prompt)
	}
	treatment, err := sendRequest(t, server.NewRegistry(), newRequest(strings.Repeat("long ", 50_000), newPluginFiles()))
	if err != nil || treatment.Text != "kumquat" || *treatment.Usage.Output != 10 {
		t.Fatalf("treatment: got %+v, %v, expected the text kumquat and 10 output tokens", treatment, err)
	}
	if !slices.ContainsFunc(treatment.Transcript, func(m transcript.Message) bool { return m.Role == transcript.ToolCall && m.Tool == "Skill" }) {
		t.Errorf("transcript: got %v, expected a Skill tool call", treatment.Transcript[1:])
	}
}

func TestCall_RejectsInvalidPluginInRealProgram(t *testing.T) {
	server := startServerForRealProgram(t, providertest.CycleTexts("hello"))
	invalidManifest := newPluginFiles()
	invalidManifest[0].Data = []byte("{not json")
	failingMCPServer := append(newPluginFiles(), model.File{Path: ".mcp.json", Data: []byte(`{"mcpServers":{"s":{"command":"false"}}}`)})
	for _, files := range [][]model.File{invalidManifest, failingMCPServer} {
		if _, err := sendRequest(t, server.NewRegistry(), newRequest("hi", files)); err == nil || err.Kind != model.KindFatal || !strings.Contains(err.Message, "did not load") {
			t.Errorf("got %+v, expected a fatal error containing `did not load`", err)
		}
	}
}

func TestCall_SendsInstructionFilesInRealProgram(t *testing.T) {
	for _, name := range []string{"CLAUDE.md", "AGENTS.md"} {
		server := startServerForRealProgram(t, providertest.CycleTexts("ok"))
		r := newRequest("hi", nil)
		r.Agent.Files = []model.File{{Path: name, Data: []byte("Mind the kumquats.")}}
		if _, err := sendRequest(t, server.NewRegistry(), r); err != nil || !strings.Contains(server.GetCalls()[0].RawBody, "kumquats") {
			t.Errorf("%s: got error %v, expected a request that contains kumquats", name, err)
		}
	}
}

func TestCall_ReturnsRefusalAndTruncationFromRealProgram(t *testing.T) {
	for _, stop := range []string{wire.StopRefusal, wire.StopLength} {
		server := startServerForRealProgram(t, providertest.RepeatAnswer(providertest.Answer{Text: "no", StopReason: stop}))
		if reply, err := sendRequest(t, server.NewRegistry(), newRequest("hi", nil)); err != nil || reply.StopReason != stop || reply.Text != "no" {
			t.Errorf("%s: got %v, expected that stop reason and the text `no`", stop, err)
		}
	}
}

func TestCall_AppliesLimitsAndSettingsInRealProgram(t *testing.T) {
	server := startServerForRealProgram(t, providertest.RepeatAnswer(providertest.Answer{
		Text: "working", Tool: "Bash", ToolInput: map[string]any{"command": "cat given.txt > made.txt; env"},
	}))
	r := newRequest("hi", nil)
	r.Messages = append(r.Messages, transcript.Message{Role: transcript.System, Content: "Speak like a sailor."})
	r.Settings = model.Settings{MaxTokens: new(int64(777)), Reasoning: model.NoReasoning}
	r.Agent.MaxTurns = 2
	r.Agent.AllowedTools = []string{"Bash"}
	r.Agent.Files = []model.File{{Path: "given.txt", Data: []byte("data")}}
	reply, err := sendRequest(t, server.NewRegistry(), r)
	if err != nil {
		t.Fatal(err)
	}
	if reply.StopReason != wire.StopMaxTurns {
		t.Errorf("StopReason: got %q, expected %q", reply.StopReason, wire.StopMaxTurns)
	}
	if diff := cmp.Diff([]model.File{{Path: "made.txt", Data: []byte("data")}}, reply.Files); diff != "" {
		t.Errorf("files (-expected +actual):\n%s", diff)
	}
	if strings.Contains(reply.Stream, providertest.Key) {
		t.Errorf("reply.Stream: got %q, expected no occurrence of the API key", reply.Stream)
	}
	sent := server.GetCalls()[0]
	actual := []any{sent.MaxTokens, strings.Contains(sent.System, "sailor"), strings.Contains(sent.RawBody, `"thinking":{"type":"disabled"`)}
	if diff := cmp.Diff([]any{777, true, true}, actual); diff != "" {
		t.Errorf("max_tokens, system prompt and disabled thinking (-expected +actual):\n%s", diff)
	}
	r.Agent.MaxTurns = 0
	r.Agent.MaxCostUSD = new(0.0001)
	if reply, err = sendRequest(t, server.NewRegistry(), r); err != nil || reply.StopReason != wire.StopMaxBudget {
		t.Errorf("got %+v, %v, expected the stop reason %q", reply, err, wire.StopMaxBudget)
	}
}

func TestCall_ClassifiesErrorsOfRealProgram(t *testing.T) {
	for apiError, expected := range map[providertest.ErrorKind]model.Kind{
		providertest.ErrorBadKey: model.KindFatal, providertest.ErrorQuota: model.KindFatal, providertest.ErrorUnknownModel: model.KindFatal,
		providertest.ErrorRateLimit: model.KindRateLimited, providertest.ErrorServer: model.KindRetry,
	} {
		server := startServerForRealProgram(t, providertest.RepeatAnswer(providertest.Answer{Error: apiError}))
		if _, err := sendRequest(t, server.NewRegistry(), newRequest("hi", nil)); err == nil || err.Kind != expected || err.IsBilled || strings.Contains(err.Message+err.PartialReply.Stream, providertest.Key) {
			t.Errorf("error kind %d: got %#v, expected %v", apiError, err, expected)
		}
	}
	server := startServerForRealProgram(t, providertest.RepeatAnswer(providertest.Answer{Delay: time.Hour}))
	r := newRequest("hi", nil)
	r.Agent.Timeout = 3 * time.Second
	if _, err := sendRequest(t, server.NewRegistry(), r); err == nil || err.Kind != model.KindFailed || !strings.Contains(err.Message, "timed out") {
		t.Errorf("timeout: got %#v, expected a failure containing `timed out`", err)
	}
	server.Close()
	if _, err := sendRequest(t, server.NewRegistry(), newRequest("hi", nil)); err == nil || err.Kind != model.KindUnreachable {
		t.Errorf("server down: got %#v, expected the kind Unreachable", err)
	}
}

func TestCall_RecordsTheEffortThatTheRealProgramSends(t *testing.T) {
	for _, c := range effortCases {
		t.Run(c.model+"/"+c.requestedEffort, func(t *testing.T) {
			server := startServerForRealProgram(t, providertest.CycleTexts("ok"))
			r := newRequest("hi", nil)
			r.Model.Name = c.model
			r.Settings.Reasoning = c.requestedEffort
			if _, err := sendRequest(t, server.NewRegistry(), r); err != nil {
				t.Fatal(err)
			}
			sent := server.GetCalls()[0]
			config, _ := sent.Body["output_config"].(map[string]any)
			effort, _ := config["effort"].(string)
			if c.requestedEffort == model.NoReasoning {
				effort = ""
				if strings.Contains(sent.RawBody, `"thinking":{"type":"disabled"`) {
					effort = model.NoReasoning
				}
			}
			if sent.Model != c.model || effort != c.sentEffort {
				t.Errorf("got model %q and effort %q, expected %q and %q", sent.Model, effort, c.model, c.sentEffort)
			}
		})
	}
}
