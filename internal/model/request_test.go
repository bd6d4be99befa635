package model

import (
	"encoding/json"
	"testing"
	"time"

	"evalsh/internal/transcript"
)

func encodeJSON(v any) string {
	data, _ := json.Marshal(v)
	return string(data)
}

func newTestRequest() *Request {
	return &Request{Model: Model{Vendor: "anthropic", Name: "m"}, Messages: []transcript.Message{{Role: transcript.User, Content: "a<b"}}}
}

// A change to this encoding invalidates the key of every recorded call. The digest is from `printf abc
// | sha256sum`.
func TestEncodeCanonical_MatchesStoredFormat(t *testing.T) {
	const abc = `"ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad"`
	r := newTestRequest()
	if got := string(r.EncodeCanonical()); got != `{"model":"anthropic/m","messages":[{"role":"user","text":"a<b"}]}` {
		t.Errorf("got %s, expected only model and messages, without HTML escapes", got)
	}
	files := []File{{Path: "f", Data: []byte("abc")}}
	r.Model.API = APIResponses
	r.Schema = []byte(`{"b": 1, "a": 2}`)
	r.Messages[0].Images = []transcript.Image{{Data: []byte("abc")}}
	r.Settings = Settings{new(0.0), new(0.5), new(int64(9)), new(int64(0)), []string{"x"}, "low", map[string]any{"b": 1, "a": 2.0}, 0}
	r.Agent = &Agent{ClaudeCode, files, map[string]string{"EVAL_A": "1"}, time.Second, new(0.5), []string{"c"}, nil, files, 3, []string{"Read"}, []string{"Bash"}}
	expected := `{"model":"anthropic/m","api":"responses",` +
		`"settings":{"temperature":0,"top_p":0.5,"max_tokens":9,"seed":0,"stop":["x"],"reasoning":"low","extra":{"a":2,"b":1}},` +
		`"messages":[{"role":"user","text":"a<b","images":[` + abc + `]}],"schema":{"b":1,"a":2},` +
		`"agent":{"kind":"claude-code","files":{"f":` + abc + `},"env":{"EVAL_A":"1"},"timeout_ms":1000,"max_cost_usd":0.5,"command":["c"],` +
		`"plugin":{"f":` + abc + `},"max_turns":3,"allowed_tools":["Read"],"disallowed_tools":["Bash"]}}`
	if got := string(r.EncodeCanonical()); got != expected {
		t.Errorf("got  %s\nexpected %s", got, expected)
	}
}

func TestEncodeCanonical_IgnoresEndpointAndEmptyFields(t *testing.T) {
	a, b := newTestRequest(), newTestRequest()
	a.Agent = &Agent{Plugin: []File{{Path: "x"}, {Path: "y"}}}
	b.Agent = &Agent{Plugin: []File{{Path: "y", IsExecutable: true}, {Path: "evals/rubric.md"}, {Path: "x"}}, AllowedTools: []string{}}
	b.Model = Model{Vendor: a.Model.Vendor, Name: a.Model.Name, BaseURL: "http://h", KeyEnv: "A_API_KEY", Price: &Price{}, API: APIChat}
	b.Settings = Settings{Stop: []string{}, Extra: map[string]any{}}
	if string(a.EncodeCanonical()) != string(b.EncodeCanonical()) {
		t.Errorf("got %s and %s, expected equal encodings", a.EncodeCanonical(), b.EncodeCanonical())
	}
}

func TestWithOverrides_ReplacesOnlySetFields(t *testing.T) {
	base := Settings{Temperature: new(1.0), Seed: new(int64(7)), Extra: map[string]any{"o": map[string]any{"a": 1}}}
	got := base.WithOverrides(Settings{Temperature: new(0.0), Extra: map[string]any{"o": map[string]any{"b": 2}}})
	if encodeJSON(got) != `{"temperature":0,"seed":7,"extra":{"o":{"a":1,"b":2}}}` || encodeJSON(base.Extra) != `{"o":{"a":1}}` {
		t.Errorf("got %s from %s, expected merged settings and an unmodified base", encodeJSON(got), encodeJSON(base))
	}
}
