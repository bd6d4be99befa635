package providertest

import (
	"cmp"
	"encoding/json"
	"net/http"
	"path"
	"strings"

	"github.com/valyala/fastjson"

	"evalsh/internal/model"
	"evalsh/internal/transcript"
)

// Call is a request that the server has decoded.
type Call struct {
	Number      int    // the sequence number, starting at 1
	API         string // model.APIChat, APIResponses, Anthropic or Gemini
	Model       string
	Key         string
	System      string
	Messages    []transcript.Message // without the system prompt, reasoning or images
	Tools       []model.Tool
	Prompt      string // the last user message
	Temperature *float64
	MaxTokens   int // under any of its names, or 0
	HasSchema   bool
	BatchID     string // the custom_id, for a call in a batch

	Header  http.Header
	Body    map[string]any
	RawBody string
}

func readCall(urlPath string, header http.Header, body []byte) Call {
	v, _ := fastjson.ParseBytes(body) // a body that is not JSON reads as empty
	c := Call{
		API: detectAPI(urlPath), Model: string(v.GetStringBytes("model")), Header: header, RawBody: string(body),
		Key: cmp.Or(strings.TrimPrefix(header.Get("Authorization"), "Bearer "), header.Get("X-Api-Key"), header.Get("X-Goog-Api-Key")),
	}
	_ = json.Unmarshal(body, &c.Body)
	settings := v
	if c.API == model.Gemini {
		c.Model, _, _ = strings.Cut(path.Base(urlPath), ":")
		settings = v.Get("generationConfig")
	}
	if settings.Exists("temperature") {
		c.Temperature = new(settings.GetFloat64("temperature"))
	}
	for _, name := range []string{"max_tokens", "max_completion_tokens", "max_output_tokens", "maxOutputTokens"} {
		c.MaxTokens = cmp.Or(c.MaxTokens, settings.GetInt(name))
	}
	c.HasSchema = v.Exists("response_format") || v.Exists("text", "format") || v.Exists("output_config", "format") || settings.Exists("responseJsonSchema")
	c.readMessages(v)
	c.Tools = readTools(v)
	return c
}

func detectAPI(urlPath string) string {
	switch urlPath {
	case "/v1/chat/completions":
		return model.APIChat
	case "/v1/responses":
		return model.APIResponses
	case "/v1/messages":
		return model.Anthropic
	}
	return model.Gemini
}

func (c *Call) readMessages(v *fastjson.Value) {
	c.System = readText(cmp.Or(v.Get("system"), v.Get("systemInstruction", "parts")))
	for _, m := range cmp.Or(v.Get("messages"), v.Get("input"), v.Get("contents")).GetArray() {
		text := readText(cmp.Or(m.Get("content"), m.Get("parts")))
		toolMessages := readToolMessages(m)
		switch role := readString(m, "role"); {
		case role == "", role == "tool", text == "" && len(toolMessages) > 0:
		case role == transcript.System:
			c.System += text
		case role == transcript.User:
			// Anthropic's tool results precede the text of their message.
			c.Prompt = text
			toolMessages = append(toolMessages, transcript.Message{Role: transcript.User, Content: text})
		default:
			c.Messages = append(c.Messages, transcript.Message{Role: transcript.Assistant, Content: text})
		}
		c.Messages = append(c.Messages, toolMessages...)
	}
	transcript.NameToolResults(c.Messages)
}

func readString(v *fastjson.Value, path ...string) string { return string(v.GetStringBytes(path...)) }

// readText returns v if it is a string, or the concatenated text of its blocks.
func readText(v *fastjson.Value) string {
	text := string(v.GetStringBytes())
	for _, block := range v.GetArray() {
		if !block.GetBool("thought") {
			text += readString(block, "text")
		}
	}
	return text
}
