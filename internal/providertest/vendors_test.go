package providertest

import (
	"context"
	"encoding/json"
	"net/http"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"evalsh/internal/model"
	"evalsh/internal/provider"
	"evalsh/internal/transcript"
	"evalsh/internal/wire"
)

var modelsByAPI = map[string]model.Model{
	"chat":      {Vendor: "openai", Name: "gpt-5.4"},
	"responses": {Vendor: "openai", Name: "gpt-5.4", API: model.APIResponses},
	"anthropic": {Vendor: "anthropic", Name: "claude-haiku-4-5"},
	"gemini":    {Vendor: "gemini", Name: "gemini-2.5-flash"},
}

func forEachAPI(t *testing.T, test func(t *testing.T, m model.Model)) {
	for name, m := range modelsByAPI {
		t.Run(name, func(t *testing.T) { test(t, m) })
	}
}

func newRequest(m model.Model, s model.Settings) *model.Request {
	return &model.Request{Model: m, Settings: s, Messages: []transcript.Message{{Role: transcript.User, Content: "hi"}}}
}

func sendRequest(ctx context.Context, registry *provider.Registry, r *model.Request) (*model.Reply, *model.Error) {
	client, err := registry.GetClient(r)
	if err != nil {
		return nil, model.AsError(err)
	}
	reply, err := client.Call(ctx, r)
	if err != nil {
		return nil, model.AsError(err)
	}
	return reply, nil
}

func mustCall(t *testing.T, registry *provider.Registry, r *model.Request) *model.Reply {
	t.Helper()
	if err := provider.ValidateRequest(r); err != nil {
		t.Fatal(err)
	}
	reply, err := sendRequest(t.Context(), registry, r)
	if err != nil {
		t.Fatal(err)
	}
	return reply
}

func assertEqual(t *testing.T, label string, actual, expected any) {
	t.Helper()
	if diff := cmp.Diff(expected, actual, cmp.Exporter(func(reflect.Type) bool { return true })); diff != "" {
		t.Errorf("%s (-expected +actual):\n%s", label, diff)
	}
}

func formatValue(v any) string {
	data, _ := json.Marshal(v)
	return string(data)
}

func TestCall_SendsConversationAndDecodesReply(t *testing.T) {
	const specialCharacters = "<b>\"{x}\" %s $1 \\ é 🙂\n"
	forEachAPI(t, func(t *testing.T, m model.Model) {
		server := StartServer(t, RepeatAnswer(Answer{Text: specialCharacters, ReasoningText: "hmm", InputTokens: 100, CacheReadTokens: 60, OutputTokens: 30, ReasoningTokens: 20}))
		r := newRequest(m, model.Settings{Temperature: new(0.0), MaxTokens: new(int64(77))})
		turns := []transcript.Message{{Role: transcript.User, Content: "one"}, {Role: transcript.Assistant, Content: "two"}, {Role: transcript.User, Content: specialCharacters}}
		r.Messages = append([]transcript.Message{{Role: transcript.System, Content: "be brief"}}, turns...)
		reply := mustCall(t, server.NewRegistry(), r)

		sent := server.GetCalls()[0]
		assertEqual(t, "sent", []any{sent.Model, sent.Key, sent.System, sent.Messages, sent.Temperature, sent.MaxTokens}, []any{m.Name, Key, "be brief", turns, new(0.0), 77})
		assertEqual(t, "reply", []string{reply.Text, reply.Reasoning, reply.StopReason, reply.Version}, []string{specialCharacters, "hmm", wire.StopEnd, m.Name})
		assertEqual(t, "usage", []int64{*reply.Usage.Input, *reply.Usage.CacheRead, *reply.Usage.Output, *reply.Usage.Reasoning}, []int64{100, 60, 30, 20})
		assertEqual(t, "settings in effect", reply.EffectiveSettings, r.Settings)
	})
}

func TestCall_NormalizesStopReasons(t *testing.T) {
	forEachAPI(t, func(t *testing.T, m model.Model) {
		for _, stop := range []string{wire.StopLength, wire.StopFiltered, wire.StopRefusal, "brand_new"} {
			reply := mustCall(t, StartServer(t, RepeatAnswer(Answer{Text: "no", StopReason: stop})).NewRegistry(), newRequest(m, model.Settings{}))
			if m.Vendor == "gemini" && stop == wire.StopRefusal {
				stop = wire.StopFiltered
			}
			assertEqual(t, stop, []string{reply.Text, reply.StopReason}, []string{"no", stop})
		}
	})
}

func TestCall_ClassifiesErrorsWithoutRetrying(t *testing.T) {
	page := Answer{Status: 200, Body: "<html>welcome</html>"}
	cases := map[string]struct {
		answer   Answer
		expected model.Error
	}{
		"invalid key":    {Answer{Error: ErrorBadKey}, model.Error{Kind: model.KindFatal}},
		"quota":          {Answer{Error: ErrorQuota}, model.Error{Kind: model.KindFatal}},
		"unknown model":  {Answer{Error: ErrorUnknownModel}, model.Error{Kind: model.KindFatal}},
		"rate":           {Answer{Error: ErrorRateLimit, RetryAfter: 1500 * time.Millisecond}, model.Error{Kind: model.KindRateLimited, RetryAfter: 1500 * time.Millisecond}},
		"server":         {Answer{Error: ErrorServer}, model.Error{Kind: model.KindRetry}},
		"temperature":    {Answer{Error: ErrorNoTemperature}, model.Error{Kind: model.KindRejected, Setting: model.SettingTemperature}},
		"too long":       {Answer{Error: ErrorBadRequest}, model.Error{Kind: model.KindFailed}},
		"dropped":        {Answer{ShouldDisconnect: true}, model.Error{Kind: model.KindRetry, IsBilled: true}},
		"gateway":        {Answer{Status: 504, Body: "<html>"}, model.Error{Kind: model.KindRetry, IsBilled: true}},
		"truncated body": {Answer{Status: 200, Body: `{"choices":[{`}, model.Error{Kind: model.KindRetry, IsBilled: true}},
		"no answer":      {Answer{Status: 200, Body: `{"choices":[]}`}, model.Error{Kind: model.KindRetry, IsBilled: true}},
		"error in 200":   {Answer{Status: 200, Body: `{"error":{"code":"server_error"}}`}, model.Error{Kind: model.KindRetry, IsBilled: true}},
		"aborted":        {Answer{Text: "half an", StopReason: "error"}, model.Error{Kind: model.KindRetry, IsBilled: true}},
		"web page":       {page, model.Error{Kind: model.KindUnreachable}},
	}
	forEachAPI(t, func(t *testing.T, m model.Model) {
		for name, c := range cases {
			server := StartServer(t, RepeatAnswer(c.answer))
			_, err := sendRequest(t.Context(), server.NewRegistry(), newRequest(m, model.Settings{Temperature: new(0.0)}))
			if err == nil {
				t.Fatalf("sendRequest for %s: got nil, expected an error", name)
			}
			assertEqual(t, name+": "+err.Message, model.Error{Kind: err.Kind, RetryAfter: err.RetryAfter, Setting: err.Setting, IsBilled: err.IsBilled}, c.expected)
			assertEqual(t, name+": calls", len(server.GetCalls()), 1)
		}
	})
}

func TestCall_BillsTimeoutButNotRefusedConnection(t *testing.T) {
	forEachAPI(t, func(t *testing.T, m model.Model) {
		server := StartServer(t, RepeatAnswer(Answer{Delay: time.Hour}))
		ctx, cancel := context.WithTimeout(t.Context(), 100*time.Millisecond)
		defer cancel()
		_, err := sendRequest(ctx, server.NewRegistry(), newRequest(m, model.Settings{}))
		assertEqual(t, err.Message, []any{err.Kind, err.IsBilled}, []any{model.KindRetry, true})
		server.Close()
		_, err = sendRequest(t.Context(), server.NewRegistry(), newRequest(m, model.Settings{}))
		assertEqual(t, err.Message, []any{err.Kind, err.IsBilled}, []any{model.KindUnreachable, false})
	})
}

func TestCall_DoesNotBillFailedHandshake(t *testing.T) {
	m := modelsByAPI["chat"]
	m.BaseURL = strings.Replace(StartServer(t, CycleTexts("ok")).BaseURL, "http:", "https:", 1)
	_, err := sendRequest(t.Context(), NewRegistry(nil), newRequest(m, model.Settings{}))
	assertEqual(t, err.Message, []any{err.Kind, err.IsBilled}, []any{model.KindUnreachable, false})
}

func TestCall_IgnoresRejectionOfUnsentSetting(t *testing.T) {
	_, err := sendRequest(t.Context(), StartServer(t, RepeatAnswer(Answer{Error: ErrorNoTemperature})).NewRegistry(), newRequest(modelsByAPI["chat"], model.Settings{}))
	assertEqual(t, "kind", err.Kind, model.KindFailed)
}

func TestCall_SendsImagesSchemaAndExtraFields(t *testing.T) {
	const properties = `{"reason":{"type":"string"},"pass":{"type":"boolean"}}`
	image, err := transcript.NewImage([]byte("\x89PNG\r\n\x1a\npixels"))
	if err != nil {
		t.Fatal(err)
	}
	forEachAPI(t, func(t *testing.T, m model.Model) {
		server := StartServer(t, CycleTexts("{}"))
		r := newRequest(m, model.Settings{MaxTokens: new(int64(9)), Extra: map[string]any{"generationConfig": map[string]any{"topK": 3}}})
		r.Schema = []byte(`{"type":"object","properties":` + properties + `}`)
		r.Messages[0].Images = []transcript.Image{image}
		mustCall(t, server.NewRegistry(), r)
		sent := server.GetCalls()[0]
		assertEqual(t, "schema, limit and prompt", []any{sent.HasSchema, sent.MaxTokens, sent.Prompt}, []any{true, 9, "hi"})
		for _, expected := range []string{properties, image.EncodeBase64(), "image/png", `"topK":3`} {
			if !strings.Contains(sent.RawBody, expected) {
				t.Errorf("request body: got %s, expected substring %s", sent.RawBody, expected)
			}
		}
	})
}

func TestCall_EncodesReasoningForEachFamily(t *testing.T) {
	for _, c := range []struct{ id, requestedSettings, sentSettings, effectiveSettings string }{
		{"openai/gpt-5.4", "none", `"reasoning_effort":"none"`, "none"},
		{"openai/gpt-5-mini", "none", `"reasoning_effort":"minimal"`, "minimal"},
		{"openai/o3", "none", `"reasoning_effort":"low"`, "low"},
		{"openai/gpt-4o", "none", `"hi"}],"stream"`, "none"},
		{"llamacpp/qwen", "none", `"chat_template_kwargs":{"enable_thinking":false}`, "none"},
		{"anthropic/claude-sonnet-5", "none", `"thinking":{"type":"disabled"}`, "none"},
		{"anthropic/claude-sonnet-5-5", "none", `"thinking":{"type":"between_tools"}`, "none"},
		{"anthropic/claude-fable-5", "none", `"output_config":{"effort":"low"}`, "low"},
		{"anthropic/claude-sonnet-5", "high", `"thinking":{"type":"adaptive"}`, "high"},
		{"anthropic/claude-opus-4-7", "minimal", `"output_config":{"effort":"low"}`, "low"},
		{"anthropic/claude-haiku-4-5-20251001", "high", `"budget_tokens":16384`, "high"},
		{"gemini/gemini-2.5-flash", "none", `"thinkingConfig":{"thinkingBudget":0}`, "none"},
		{"gemini/gemini-2.5-pro", "none", `"thinkingConfig":{"thinkingBudget":1024}`, "minimal"},
		{"gemini/gemini-3.5-flash", "none", `"thinkingConfig":{"thinkingLevel":"MINIMAL"}`, "minimal"},
		{"gemini/gemini-3.7-flash", "none", `"thinkingConfig":{"thinkingLevel":"LOW"}`, "low"},
	} {
		t.Run(c.id+" "+c.requestedSettings, func(t *testing.T) {
			m, _ := provider.ParseModel(c.id)
			server := StartServer(t, CycleTexts("ok"))
			reply := mustCall(t, server.NewRegistry(), newRequest(m, model.Settings{Reasoning: c.requestedSettings}))
			if sent := server.GetCalls()[0].RawBody; !strings.Contains(sent, c.sentSettings) {
				t.Errorf("request body for %s: got %s, expected substring %s", c.id, sent, c.sentSettings)
			}
			assertEqual(t, c.id, []any{reply.EffectiveSettings.Reasoning, len(reply.Notes) > 0}, []any{c.effectiveSettings, c.effectiveSettings != c.requestedSettings})
		})
	}
}

func TestCall_RecordsIgnoredSettings(t *testing.T) {
	for _, c := range []struct {
		model    model.Model
		settings model.Settings
		note     string
	}{
		{model.Model{Vendor: "gemini", Name: "gemini-3.6-flash"}, model.Settings{Temperature: new(0.0)}, "accepts and ignores"},
		{model.Model{Vendor: "gemini", Name: "gemini-3.5-flash-lite"}, model.Settings{TopP: new(0.5)}, "accepts and ignores"},
		{modelsByAPI["anthropic"], model.Settings{Seed: new(int64(0))}, "seed had no effect"},
		{modelsByAPI["responses"], model.Settings{Seed: new(int64(1))}, "seed had no effect"},
		{modelsByAPI["chat"], model.Settings{Reasoning: model.NoReasoning}, "reasoned all the same"},
	} {
		t.Run(c.model.ID(), func(t *testing.T) {
			reply := mustCall(t, StartServer(t, RepeatAnswer(Answer{Text: "ok", InputTokens: 9, OutputTokens: 9, ReasoningTokens: 5})).NewRegistry(), newRequest(c.model, c.settings))
			reply.EffectiveSettings.MaxTokens = nil
			assertEqual(t, c.model.ID(), []any{reply.EffectiveSettings, strings.Contains(formatValue(reply.Notes), c.note)}, []any{model.Settings{}, true})
		})
	}
}

func TestCall_SelectsTokenLimitParameter(t *testing.T) {
	limit := model.Settings{MaxTokens: new(int64(5))}
	for id, name := range map[string]string{
		"openai/gpt-5.4": "max_completion_tokens", "openai/o3": "max_completion_tokens",
		"openai/gpt-oss-20b": "max_tokens", "ollama/qwen3": "max_tokens", "vllm/a/b": "max_tokens", "llamacpp/x": "max_tokens",
	} {
		m, _ := provider.ParseModel(id)
		server := StartServer(t, CycleTexts("ok"))
		mustCall(t, server.NewRegistry(), newRequest(m, limit))
		assertEqual(t, id, server.GetCalls()[0].Body[name], 5.0)
	}

	server := StartServer(t, func(c Call) Answer {
		if c.Body["max_tokens"] != nil {
			return Answer{Status: 400, Body: `{"error":{"param":"max_tokens","message":"'max_tokens' is not supported with this model. Use 'max_completion_tokens' instead."}}`}
		}
		return Answer{Text: "ok"}
	})
	registry, r := server.NewRegistry(), newRequest(model.Model{Vendor: "openai", Name: "my-deployment"}, limit)
	_, err := sendRequest(t.Context(), registry, r)
	assertEqual(t, "first call", []any{err.Kind, err.IsBilled}, []any{model.KindRetry, false})
	mustCall(t, registry, r)
	assertEqual(t, "second call's limit", server.GetCalls()[1].MaxTokens, 5)
}

func TestCall_SendsNoCredentialsToPlanBaseURL(t *testing.T) {
	forEachAPI(t, func(t *testing.T, m model.Model) {
		server := StartServer(t, CycleTexts("ok"))
		env := server.GetEnv()
		for _, name := range []string{"OPENAI_ORG_ID", "OPENAI_PROJECT_ID", "OPENAI_ADMIN_KEY", "ANTHROPIC_AUTH_TOKEN"} {
			env[name] = Key
		}
		env["OPENAI_CUSTOM_HEADERS"], env["ANTHROPIC_CUSTOM_HEADERS"] = "X-Mine: "+Key, "X-Mine: "+Key
		for name, value := range env {
			t.Setenv(name, value) // the SDKs read the process's environment by default
		}
		m.BaseURL = server.URL
		if m.Vendor == "openai" {
			m.BaseURL = server.BaseURL
		}
		mustCall(t, NewRegistry(env), newRequest(m, model.Settings{}))
		if sent := server.GetCalls()[0]; sent.Key != "" || strings.Contains(formatValue(sent), Key) {
			t.Errorf("the server got %v, expected no API key", sent.Header)
		}
	})
}

func TestCall_DoesNotFollowRedirect(t *testing.T) {
	forEachAPI(t, func(t *testing.T, m model.Model) {
		redirectTarget := StartServer(t, CycleTexts("ok"))
		server := StartServer(t, RepeatAnswer(Answer{Status: 307, Header: http.Header{"Location": {redirectTarget.URL + "/v1/messages"}}}))
		_, err := sendRequest(t.Context(), server.NewRegistry(), newRequest(m, model.Settings{}))
		assertEqual(t, "kind and calls elsewhere", []any{err.Kind, len(redirectTarget.GetCalls())}, []any{model.KindFatal, 0})
	})
}

func TestCall_RedactsEchoedKey(t *testing.T) {
	escaped := strings.ReplaceAll(Key, "-", `\u002d`)
	forEachAPI(t, func(t *testing.T, m model.Model) {
		for _, answer := range []Answer{
			{Error: ErrorBadKey},
			{Text: "it is " + Key, ReasoningText: Key},
			{Status: 401, Body: `{"error":{"message":"` + escaped + `"}}`},
			{Status: 500, Body: strings.Repeat("x", 975) + Key},
			{Status: 200, Body: "Bearer " + Key},
		} {
			reply, err := sendRequest(t.Context(), StartServer(t, RepeatAnswer(answer)).NewRegistry(), newRequest(m, model.Settings{}))
			if got := formatValue(reply) + formatValue(err); strings.Contains(got, Key[:10]) || !strings.Contains(got, "[key hidden]") {
				t.Errorf("got %s, expected a redacted key", got)
			}
		}
	})
}

func TestCall_TreatsZeroUsageAsUnknown(t *testing.T) {
	body := `{"choices":[{"message":{"content":"hello"},"finish_reason":"stop"}],"usage":{"prompt_tokens":0,"completion_tokens":0}}`
	reply := mustCall(t, StartServer(t, RepeatAnswer(Answer{Status: http.StatusOK, Body: body})).NewRegistry(), newRequest(modelsByAPI["chat"], model.Settings{}))
	assertEqual(t, "usage", reply.Usage, model.Usage{})
}
