package provider

import (
	"strings"
	"testing"

	"evalsh/internal/model"
)

func TestGetClient_SendsKeyOnlyToURLFromEnvironment(t *testing.T) {
	env := map[string]string{
		"OPENAI_API_KEY": "openai-key\n", "ANTHROPIC_API_KEY": "anthropic-key", "ANTHROPIC_BASE_URL": "https://proxy.example/",
		"ACME_API_KEY": "acme-key", "ACME_BASE_URL": "https://acme.example/v1", "LOOSE_API_KEY": "loose-key", "EMPTY_BASE_URL": "https://e.example",
	}
	for _, c := range []struct {
		vendor, baseURL, keyEnv string
		expected                string // the address and key, or part of the error
	}{
		{"openai", "", "", "https://api.openai.com/v1 openai-key."},
		{"anthropic", "", "", "https://proxy.example anthropic-key."},
		{"llamacpp", "", "", "http://127.0.0.1:8080/v1 ."},
		{"openai", "https://plan.example/v1/", "", "https://plan.example/v1 ."},
		{"openai", "https://api.openai.com/v1", "", "https://api.openai.com/v1 ."},
		{"openai", "", "ACME_API_KEY", "https://acme.example/v1 acme-key."},
		{"openai", "https://ACME.example/v1/", "ACME_API_KEY", "https://acme.example/v1 acme-key."},
		{"openai", "https://acme.example.org/v1", "ACME_API_KEY", "is not sent to"},
		{"openai", "http://acme.example/v1", "ACME_API_KEY", "is not sent to"},
		{"openai", "https://acme.example:8443/v1", "ACME_API_KEY", "is not sent to"},
		{"openai", "https://plan.example", "LOOSE_API_KEY", "set LOOSE_BASE_URL"},
		{"openai", "https://plan.example", "OPENAI_API_KEY", "is sent only to openai/"},
		{"openai", "", "ANTHROPIC_API_KEY", "is sent only to anthropic/"},
		{"openai", "https://plan.example", "AWS_SECRET_ACCESS_KEY", "must be named like"},
		{"openai", "", "EMPTY_API_KEY", "set EMPTY_API_KEY"},
		{"gemini", "", "", "set GOOGLE_API_KEY or GEMINI_API_KEY"},
		{"openai", "https://me:hunter2@plan.example", "", "no password"},
		{"openai", "localhost:8080", "", "expected an HTTP"},
	} {
		t.Run(c.vendor+" "+c.baseURL+" "+c.keyEnv, func(t *testing.T) {
			var got string
			driver := func(c Connection) (Client, error) {
				got = c.URL + " " + c.Key + "."
				return nil, nil
			}
			registry := NewRegistry(func(name string) string { return env[name] }, map[string]Driver{model.OpenAI: driver, model.Anthropic: driver, model.Gemini: driver})
			if _, err := registry.GetClient(&model.Request{Model: model.Model{Vendor: c.vendor, Name: "m", BaseURL: c.baseURL, KeyEnv: c.keyEnv}}); err != nil {
				got = err.Error()
			}
			if !strings.Contains(got, c.expected) || strings.Contains(got, "hunter2") {
				t.Errorf("%+v: got %q, expected %q and no password", c, got, c.expected)
			}
		})
	}
}

func TestResolveEndpoint_DetectsLoopback(t *testing.T) {
	registry := NewRegistry(func(string) string { return "" }, nil)
	for address, expected := range map[string]bool{
		"http://localhost:1": true, "http://127.0.0.2/v1": true, "http://[::1]:8": true,
		"http://localhost.example": false, "http://127.0.0.1.example": false, "http://10.0.0.1": false, "": false,
	} {
		t.Run(address, func(t *testing.T) {
			if e, err := registry.ResolveEndpoint(model.Model{Vendor: "openai", Name: "m", BaseURL: address}); err != nil || e.IsLoopback != expected {
				t.Errorf("%s: got %+v, %v, expected Loopback = %v", address, e, err, expected)
			}
		})
	}
}

func TestRedactText_ReplacesEveryEncodingOfKey(t *testing.T) {
	s := NewRegistry(func(name string) string { return map[string]string{"VLLM_API_KEY": "EMPTY"}[name] }, nil).collectSecrets("long/key+123")
	// The last form is from `printf long/key+123 | base64`.
	if got := s.redactText(`EMPTY long/key+123 long%2Fkey%2B123 long\/key+123 bG9uZy9rZXkrMTIz`, minKeyLengthInReply); got != "EMPTY"+strings.Repeat(" "+redactedKey, 4) {
		t.Errorf("got %q, expected EMPTY and 4 redacted keys", got)
	}
	if got := sanitizeMessage("a\n\x1b[2Jb\xff"); got != "a [2Jb" {
		t.Errorf("got %q, expected no control character or invalid byte", got)
	}
}
