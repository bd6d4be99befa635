package main

import (
	"os"

	"evalsh/internal/agent/claudecode"
	"evalsh/internal/agent/command"
	"evalsh/internal/model"
	"evalsh/internal/provider"
	"evalsh/internal/provider/anthropic"
	"evalsh/internal/provider/gemini"
	"evalsh/internal/provider/openai"
)

// newRegistry returns a registry with every protocol and kind of agent, which reads this process's
// environment.
func newRegistry() *provider.Registry {
	return provider.NewRegistry(os.Getenv, map[string]provider.Driver{
		model.OpenAI:     openai.New,
		model.Anthropic:  anthropic.New,
		model.Gemini:     gemini.New,
		model.Command:    command.New,
		model.ClaudeCode: claudecode.New,
	})
}
