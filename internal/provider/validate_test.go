package provider

import (
	"math"
	"strings"
	"testing"

	"evalsh/internal/model"
	"evalsh/internal/transcript"
)

func newTestRequest() *model.Request {
	return &model.Request{Model: model.Model{Vendor: "anthropic", Name: "m"}, Messages: []transcript.Message{{Role: transcript.User, Content: "a<b"}}}
}
func TestValidateRequest_RejectsInvalidFields(t *testing.T) {
	agent := func(a model.Agent) func(*model.Request) { return func(r *model.Request) { r.Agent = &a } }
	extra := func(name string, value any) func(*model.Request) {
		return func(r *model.Request) { r.Settings.Extra = map[string]any{name: value} }
	}
	for expected, invalidate := range map[string]func(*model.Request){
		"unknown vendor":       func(r *model.Request) { r.Model.Vendor = "antropic" },
		"only one API":         func(r *model.Request) { r.Model.API = model.APIResponses },
		"temperature: got NaN": func(r *model.Request) { r.Settings.Temperature = new(math.NaN()) },
		"expected 0 to 1":      func(r *model.Request) { r.Settings.Temperature = new(1.5) },
		"max_tokens: got 0":    func(r *model.Request) { r.Settings.MaxTokens = new(int64(0)) },
		"reasoning: got":       func(r *model.Request) { r.Settings.Reasoning = "off" },
		"0 or more dollars":    func(r *model.Request) { r.Model.Price = &model.Price{Output: -1} },
		"got role":             func(r *model.Request) { r.Messages[0].Role = "human" },
		"no user message":      func(r *model.Request) { r.Messages = nil },
		"not a JSON object":    func(r *model.Request) { r.Schema = []byte(`[]`) },
		"not UTF-8":            func(r *model.Request) { r.Messages[0].Content = "caf\xc3" },
		`may not set "n"`:      extra("n", 5),
		`"maxOutputTokens"`:    extra("generationConfig", map[string]any{"maxOutputTokens": 1e6}),
		"the model's price":    extra("service_tier", "priority"),
		"extra is not JSON":    extra("x", math.Inf(1)),
		"got no program":       agent(model.Agent{Kind: model.Command, Command: []string{"{prompt}"}}),
		"a whole argument":     agent(model.Agent{Kind: model.Command, Command: []string{"sh", "-c", "echo {prompt}"}}),
		"run as a script":      agent(model.Agent{Kind: model.Command, Command: []string{"/bin/bash", "-lc", "{prompt}"}}),
		"run as a script:":     agent(model.Agent{Kind: model.Command, Command: []string{"sh", "-c"}}),
		"outside the agent's":  agent(model.Agent{Kind: model.ClaudeCode, Files: []model.File{{Path: "../x"}}}),
		"starts with EVAL_":    agent(model.Agent{Kind: model.ClaudeCode, Env: map[string]string{"ANTHROPIC_BASE_URL": "http://h"}}),
		"to another host":      agent(model.Agent{Kind: model.ClaudeCode, Files: []model.File{{Path: ".claude/settings.json"}}}),
		"contains no .claude":  agent(model.Agent{Kind: model.ClaudeCode, Plugin: []model.File{}}),
	} {
		t.Run(expected, func(t *testing.T) {
			r := newTestRequest()
			if err := ValidateRequest(r); err != nil {
				t.Fatal(err)
			}
			invalidate(r)
			if err := ValidateRequest(r); err == nil || !strings.Contains(err.Error(), expected) {
				t.Errorf("got %v, expected %q", err, expected)
			}
		})
	}
}
