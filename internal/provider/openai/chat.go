package openai

import (
	"evalsh/internal/model"
	"evalsh/internal/transcript"
)

// chatParams is the part of the SDK's ChatCompletionNewParams that is used. The
// SDK's unions take longer to encode than a local server takes to answer.
type chatParams struct {
	Model               string         `json:"model"`
	Messages            []chatMessage  `json:"messages"`
	Tools               []chatTool     `json:"tools,omitempty"`
	Temperature         *float64       `json:"temperature,omitempty"`
	TopP                *float64       `json:"top_p,omitempty"`
	MaxTokens           *int64         `json:"max_tokens,omitempty"`
	MaxCompletionTokens *int64         `json:"max_completion_tokens,omitempty"`
	Seed                *int64         `json:"seed,omitempty"`
	Stop                []string       `json:"stop,omitempty"`
	ReasoningEffort     string         `json:"reasoning_effort,omitempty"`
	ResponseFormat      jsonObject     `json:"response_format,omitempty"`
	ChatTemplateKwargs  jsonObject     `json:"chat_template_kwargs,omitempty"`
	Provider            jsonObject     `json:"provider,omitempty"`
	PromptCacheOptions  jsonObject     `json:"prompt_cache_options,omitempty"`
	IsStreaming         bool           `json:"stream,omitempty"`
	StreamOptions       *streamOptions `json:"stream_options,omitempty"`
}

type streamOptions struct {
	ShouldIncludeUsage bool `json:"include_usage"`
}

type chatMessage struct {
	Role       string         `json:"role"`
	Content    any            `json:"content"`
	ToolCalls  []chatToolCall `json:"tool_calls,omitempty"`
	ToolCallID string         `json:"tool_call_id,omitempty"`
	chatReasoning
}

type jsonObject = map[string]any

func (c *client) buildChatParams(r *model.Request, s model.Settings, usesCompletionLimit, stream bool) *chatParams {
	p := &chatParams{
		Model: r.Model.Name, Messages: buildChatMessages(r),
		Temperature: s.Temperature, TopP: s.TopP, Seed: s.Seed, Stop: s.Stop, ReasoningEffort: selectEffort(r.Model.Name, s),
		Provider: c.getProviderPreferences(), IsStreaming: stream, PromptCacheOptions: getCacheOptions(r),
	}
	if stream {
		p.StreamOptions = &streamOptions{ShouldIncludeUsage: true}
	}
	for _, tool := range r.Tools {
		p.Tools = append(p.Tools, chatTool{Type: "function", Function: tool})
	}
	if usesCompletionLimit {
		p.MaxCompletionTokens = s.MaxTokens
	} else {
		p.MaxTokens = s.MaxTokens
	}
	if r.Schema != nil {
		p.ResponseFormat = jsonObject{"type": "json_schema", "json_schema": jsonObject{"name": schemaName, "strict": true, "schema": r.Schema}}
	}
	// llama.cpp and vLLM disable reasoning through the model's chat template.
	isSelfHosted := c.connection.Vendor.UsesChatTemplate || (c.connection.IsLoopback && !usesCompletionLimit)
	if s.Reasoning == model.NoReasoning && isSelfHosted {
		p.ChatTemplateKwargs = jsonObject{"enable_thinking": false}
	}
	return p
}

func buildChatContent(m transcript.Message) any {
	if len(m.Images) == 0 && !m.IsCacheBreakpoint {
		return m.Content
	}
	var parts []jsonObject
	for _, image := range m.Images {
		parts = append(parts, jsonObject{"type": "image_url", "image_url": jsonObject{"url": encodeDataURL(image)}})
	}
	if m.Content != "" {
		parts = append(parts, buildTextPart("text", m))
	}
	return parts
}
