package providertest

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"evalsh/internal/model"
	"evalsh/internal/provider"
)

func parseModel(t *testing.T, id string) model.Model {
	t.Helper()
	m, err := provider.ParseModel(id)
	if err != nil {
		t.Fatal(err)
	}
	return m
}

func TestCall_SendsEqualBodiesOnlyForLevelsThatAreRejected(t *testing.T) {
	levels := []string{"none", "minimal", "low", "medium", "high", "xhigh", "max"}
	for _, id := range []string{
		"anthropic/claude-haiku-4-5", "anthropic/claude-opus-5-6", "anthropic/claude-sonnet-5-5", "anthropic/claude-next",
		"openai/gpt-5-mini", "openai/o3", "openai/gpt-6.3-astra", "gemini/gemini-2.5-flash", "gemini/gemini-2.5-pro",
		"gemini/gemini-3.5-flash", "gemini/gemini-4-neon", "gemini/gemini-4-carbon", "vllm/qwen3",
	} {
		for _, maxTokens := range []int64{2000, 4096, 50_000} {
			t.Run(fmt.Sprint(id, " ", maxTokens), func(t *testing.T) {
				server := StartServer(t, CycleTexts("ok"))
				registry := server.NewRegistry()
				var requests []*model.Request
				var replies []*model.Reply
				for _, level := range levels {
					request := newRequest(parseModel(t, id), model.Settings{Reasoning: level, MaxTokens: &maxTokens})
					requests = append(requests, request)
					replies = append(replies, mustCall(t, registry, request))
				}
				calls := server.GetCalls()
				for i := range levels {
					for j := range i {
						hasEqualBody := calls[i].RawBody == calls[j].RawBody
						isRejected := model.CheckReasoningDiffers(requests[i], requests[j]) != nil
						hasEqualRecord := cmp.Equal(replies[i].EffectiveSettings, replies[j].EffectiveSettings)
						if isRejected != hasEqualBody || hasEqualRecord != hasEqualBody {
							t.Errorf("%s and %s: equal body %v, rejected %v, equal record %v, expected all three to be equal", levels[j], levels[i], hasEqualBody, isRejected, hasEqualRecord)
						}
					}
				}
			})
		}
	}
}

func TestCall_FitsDefaultMaxTokensToModelAndEffort(t *testing.T) {
	for _, c := range []struct {
		id, level string
		maxTokens int
		fragment  string
	}{
		{"anthropic/claude-haiku-4-5", "", 4096, ""},
		{"anthropic/claude-haiku-4-5", "medium", 32_768, `"budget_tokens":8192`},
		{"anthropic/claude-haiku-4-5", "max", 64_000, `"budget_tokens":32768`},
		{"anthropic/claude-opus-5-6", "none", 16_384, `"effort":"low"`},
		{"anthropic/claude-sonnet-5", "", 64_000, ""},
		{"anthropic/claude-sonnet-5", "none", 4096, `"disabled"`},
		{"openai/gpt-4o", "", 4096, ""},
		{"openai/gpt-5.6", "", 32_768, ""},
		{"openai/gpt-5.6", "none", 4096, `"reasoning_effort":"none"`},
		{"openai/gpt-6.3-astra", "none", 16_384, `"reasoning_effort":"low"`},
		{"openai/gpt-6.1-sol", "none", 16_384, `"reasoning_effort":"low"`},
		{"openai/gpt-6-sol", "none", 4096, `"reasoning_effort":"none"`},
		{"openai/o3", "xhigh", 100_000, ""},
		{"gemini/gemini-4-neon", "xhigh", 128_000, `"XHIGH"`},
		{"gemini/gemini-4-carbon", "none", 16_384, `"LOW"`},
		{"openrouter/anthropic/claude-opus-5.6", "", 64_000, ""},
		{"openrouter/deepseek/deepseek-r1", "", 16_384, ""},
	} {
		t.Run(c.id+" "+c.level, func(t *testing.T) {
			server := StartServer(t, CycleTexts("ok"))
			reply := mustCall(t, server.NewRegistry(), new(newRequest(parseModel(t, c.id), model.Settings{Reasoning: c.level}).WithDefaultMaxTokens()))
			sent := server.GetCalls()[0]
			if sent.MaxTokens != c.maxTokens || *reply.EffectiveSettings.MaxTokens != int64(c.maxTokens) || !strings.Contains(sent.RawBody, c.fragment) {
				t.Errorf("got %s, expected max_tokens %d and %s", sent.RawBody, c.maxTokens, c.fragment)
			}
		})
	}
}

func TestValidate_RejectsExtraThatOverwritesReasoning(t *testing.T) {
	for _, extra := range []jsonObject{{"reasoning_effort": "low"}, {"thinking": jsonObject{"budget_tokens": 2000}}} {
		if err := (model.Settings{Reasoning: "high", Extra: extra}).Validate(); err == nil {
			t.Errorf("extra %v: got no error, expected a conflict with reasoning", extra)
		}
	}
	if err := (model.Settings{Reasoning: "high", Extra: jsonObject{"reasoning": jsonObject{"summary": "auto"}}}).Validate(); err != nil {
		t.Error(err)
	}
}

func TestCall_RetriesStreamThatEndsEarly(t *testing.T) {
	forEachAPI(t, func(t *testing.T, m model.Model) {
		server := StartServer(t, func(c Call) Answer {
			formatters := map[string]func(Call, Answer) []string{
				model.APIChat: formatChatEvents, model.APIResponses: formatResponsesEvents,
				model.Anthropic: formatAnthropicEvents, model.Gemini: formatGeminiEvents,
			}
			events := formatters[c.API](c, Answer{Text: "the answer is not 4 but 5"})
			return Answer{Status: 200, Body: strings.Join(events[:5], ""), Header: http.Header{"Content-Type": {"text/event-stream"}}}
		})
		reply, err := sendRequest(t.Context(), server.NewRegistry(), newRequest(m, model.Settings{}))
		if err == nil || err.Kind != model.KindRetry || !err.IsBilled {
			t.Errorf("got %+v, %+v, expected a billed Retry", reply, err)
		}
	})
}

func TestCall_StopsStreamingWhenServerRejectsIt(t *testing.T) {
	server := StartServer(t, func(c Call) Answer {
		if c.Body["stream"] == true {
			return Answer{Status: 400, Body: `{"error":{"param":"stream","message":"Your organization must be verified to stream this model."}}`}
		}
		return Answer{Text: "ok"}
	})
	registry := server.NewRegistry()
	for range 2 {
		mustCall(t, registry, newRequest(modelsByAPI["chat"], model.Settings{}))
	}
	assertEqual(t, "request count", len(server.GetCalls()), 3)
}

func TestCall_RequiresParametersAndRecordsProviderOnOpenRouter(t *testing.T) {
	server := StartServer(t, RepeatAnswer(Answer{Status: 200, Body: `{"model":"a/b","provider":"Groq","choices":[{"message":{"content":"ok"},"finish_reason":"stop"}]}`}))
	settings := model.Settings{Extra: jsonObject{"provider": jsonObject{"sort": "price"}}}
	reply := mustCall(t, server.NewRegistry(), newRequest(parseModel(t, "openrouter/a/b"), settings))
	assertEqual(t, "provider field", server.GetCalls()[0].Body["provider"], jsonObject{"require_parameters": true, "sort": "price"})
	assertEqual(t, "version", reply.Version, "a/b via Groq")
}

func TestCall_ExplainsOpenRouterErrors(t *testing.T) {
	noEndpoint := Answer{Status: 404, Body: `{"error":{"code":404,"message":"No endpoints found that can handle the requested parameters."}}`}
	for name, c := range map[string]struct {
		answer   Answer
		settings model.Settings
		kind     model.Kind
		fragment string
	}{
		"provider error": {
			Answer{Status: 400, Body: `{"error":{"code":400,"message":"Provider returned error","metadata":{"provider_name":"Groq","raw":"prompt is too long"}}}`},
			model.Settings{}, model.KindFailed, "(Groq): prompt is too long",
		},
		"one setting":  {noEndpoint, model.Settings{Temperature: new(0.0)}, model.KindRejected, "supports temperature"},
		"two settings": {noEndpoint, model.Settings{Temperature: new(0.0), Seed: new(int64(1))}, model.KindFatal, "temperature together with seed"},
	} {
		t.Run(name, func(t *testing.T) {
			_, err := sendRequest(t.Context(), StartServer(t, RepeatAnswer(c.answer)).NewRegistry(), newRequest(parseModel(t, "openrouter/a/b"), c.settings))
			if err == nil || err.Kind != c.kind || !strings.Contains(err.Message, c.fragment) {
				t.Errorf("got %#v, expected kind %v and %q", err, c.kind, c.fragment)
			}
		})
	}
}

func TestCall_DetectsPromptTruncatedByOllama(t *testing.T) {
	sentences := func(count int) string { return strings.Repeat("The cat sat on the mat. ", count) } // 7 tokens each
	for name, c := range map[string]struct {
		id, prompt  string
		inputTokens int
		isTruncated bool
	}{
		"half the context":     {"ollama/m", sentences(600), 2050, true},
		"the whole context":    {"ollama/m", sentences(600), 4096, true},
		"unusual context":      {"ollama/m", sentences(1000), 3000, true},
		"Chinese":              {"ollama/m", strings.Repeat("猫坐在垫子上。", 1000), 2050, true},
		"complete":             {"ollama/m", sentences(600), 4210, false},
		"complete at boundary": {"ollama/m", sentences(584), 4096, false},
		"mostly white space":   {"ollama/m", strings.Repeat("x"+strings.Repeat(" ", 60), 500), 1500, false},
		"another server":       {"vllm/m", sentences(600), 2050, false},
	} {
		t.Run(name, func(t *testing.T) {
			request := newRequest(parseModel(t, c.id), model.Settings{})
			request.Messages[0].Content = c.prompt
			_, err := sendRequest(t.Context(), StartServer(t, RepeatAnswer(Answer{Text: "ok", InputTokens: c.inputTokens, OutputTokens: 1})).NewRegistry(), request)
			if isTruncated := err != nil && err.Kind == model.KindFailed; isTruncated != c.isTruncated {
				t.Errorf("got error %v, expected truncation %v", err, c.isTruncated)
			}
		})
	}
}
