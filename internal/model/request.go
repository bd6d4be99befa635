package model

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"unicode/utf8"

	"evalsh/internal/digest"
	"evalsh/internal/transcript"
)

// Request is one call, with its settings as the user requested them.
type Request struct {
	Model    Model
	Settings Settings
	Messages []transcript.Message
	Tools    []Tool          // functions that the model may call
	Schema   json.RawMessage // a JSON Schema that the answer must satisfy, or nil
	Agent    *Agent          // runs instead of a single API call, or nil

	// CacheBreakpoints contains the MessageCount of up to four of ListCacheablePrefixes, which the vendor is requested to
	// cache. It is excluded from the call's key.
	CacheBreakpoints []int
}

// ValidateContent checks the constraints on r that apply to every vendor.
// provider.ValidateRequest adds those of r.Model.
func (r *Request) ValidateContent() error {
	if err := errors.Join(r.Settings.Validate(), r.validateMessages(), r.validateToolResults(), r.validateTools(), r.validateTier()); err != nil {
		return err
	}
	if r.Schema != nil && (!json.Valid(r.Schema) || bytes.TrimSpace(r.Schema)[0] != '{') {
		return errors.New("schema: the value is not a JSON object")
	}
	if r.Agent != nil && len(r.Tools) > 0 {
		return errors.New("tools: an agent has its own tools; omit tools or agent")
	}
	if r.Agent != nil {
		return r.validateAgent()
	}
	return nil
}

func (r *Request) validateMessages() error {
	hasUserMessage := false
	for i, m := range r.Messages {
		switch {
		case m.Role != transcript.System && m.Role != transcript.User && m.Role != transcript.ToolResult && !m.IsModelOutput():
			return fmt.Errorf("message %d: got role %q, expected system, user, assistant, reasoning, tool_call or tool_result", i+1, m.Role)
		case !utf8.ValidString(m.Content):
			return fmt.Errorf("message %d is not UTF-8; check for a string that was sliced inside a character", i+1)
		case m.Role != transcript.User && len(m.Images) > 0:
			return fmt.Errorf("message %d: got images with role %q, expected role user", i+1, m.Role)
		}
		hasUserMessage = hasUserMessage || m.Role == transcript.User
	}
	if !hasUserMessage {
		return errors.New("the request has no user message")
	}
	return nil
}

// validateTier rejects extra fields that change the token rates, unless r.Model.Price is set.
func (r *Request) validateTier() error {
	for name := range r.Settings.Extra {
		if r.Model.Price == nil && slices.Contains([]string{"servicetier", "speed", "inferencegeo"}, normalizeFieldName(name)) {
			return fmt.Errorf("extra: %q changes the token rates; set the model's price", name)
		}
	}
	return nil
}

// WithDefaultMaxTokens returns a copy of r in which an API call's unset MaxTokens is ResolveMaxTokens.
// A paid call must be sent in this form, because Price.ComputeMaxCost assumes that limit.
func (r Request) WithDefaultMaxTokens() Request {
	if r.Settings.MaxTokens == nil && r.Agent == nil {
		r.Settings.MaxTokens = new(r.ResolveMaxTokens())
	}
	return r
}

// WithoutSetting returns a copy of r with setting unset, and whether it was set.
// SettingMaxTokens is never removed.
func (r Request) WithoutSetting(setting string) (Request, bool) {
	s := &r.Settings
	wasSet := false
	switch setting {
	case SettingTemperature:
		wasSet = s.Temperature != nil
		s.Temperature = nil
	case SettingTopP:
		wasSet = s.TopP != nil
		s.TopP = nil
	case SettingSeed:
		wasSet = s.Seed != nil
		s.Seed = nil
	case SettingStop:
		wasSet = len(s.Stop) > 0
		s.Stop = nil
	case SettingReasoning:
		wasSet = s.Reasoning != ""
		s.Reasoning = ""
		s.ThinkingBudget = 0
	case SettingSchema:
		wasSet = r.Schema != nil
		r.Schema = nil
	}
	return r, wasSet
}

// The canonical form. Every field added later must be omitted when unset, so
// that the keys of recorded calls do not change.
type (
	canonicalRequest struct {
		Model    string             `json:"model,omitempty"`
		API      string             `json:"api,omitempty"`
		Settings Settings           `json:"settings,omitzero"`
		Messages []canonicalMessage `json:"messages"`
		Schema   json.RawMessage    `json:"schema,omitempty"`
		Agent    *canonicalAgent    `json:"agent,omitempty"`
		Tools    []Tool             `json:"tools,omitempty"`
	}
	canonicalMessage struct {
		Role    string   `json:"role"`
		Text    string   `json:"text"`
		Images  []string `json:"images,omitempty"`
		Tool    string   `json:"tool,omitempty"`
		CallID  string   `json:"call_id,omitempty"`
		IsError bool     `json:"is_error,omitempty"`
		Native  string   `json:"native,omitempty"`
	}
)

// EncodeCanonical encodes a valid request as JSON that is independent of the endpoint, API key, price
// and machine. Images, files and native blocks are encoded as SHA-256 digests.
func (r *Request) EncodeCanonical() []byte {
	c := canonicalRequest{
		Model:    r.Model.ID(),
		Settings: r.Settings,
		Messages: make([]canonicalMessage, len(r.Messages)),
		Schema:   r.Schema,
		Agent:    r.Agent.buildCanonical(),
		Tools:    r.Tools,
	}
	if r.Model.API != APIChat {
		c.API = r.Model.API
	}
	if len(c.Settings.Stop) == 0 {
		c.Settings.Stop = nil
	}
	if len(c.Settings.Extra) == 0 {
		c.Settings.Extra = nil
	}
	for i, m := range r.Messages {
		c.Messages[i] = canonicalMessage{Role: m.Role, Text: m.Content, Tool: m.Tool, CallID: m.CallID, IsError: m.IsError}
		if m.Native != "" {
			c.Messages[i].Native = digest.ComputeHex([]byte(m.Native))
		}
		for _, image := range m.Images {
			c.Messages[i].Images = append(c.Messages[i].Images, digest.ComputeHex(image.Data))
		}
	}
	var out bytes.Buffer
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(c) // ValidateContent has checked that every field encodes
	return bytes.TrimSuffix(out.Bytes(), []byte("\n"))
}

// SplitSystem returns the system messages joined by blank lines, and the other messages in order.
func (r *Request) SplitSystem() (system string, turns []transcript.Message) {
	for _, m := range r.MarkBreakpoints() {
		switch {
		case m.Role != transcript.System:
			turns = append(turns, m)
		case system == "":
			system = m.Content
		default:
			system += "\n\n" + m.Content
		}
	}
	return system, turns
}

// EncodeBody returns params as JSON, with r.Settings.Extra merged into it. Its error is KindFatal.
func (r *Request) EncodeBody(params any) ([]byte, error) {
	body, err := json.Marshal(params)
	if err == nil && len(r.Settings.Extra) > 0 {
		body, err = mergeJSON(body, r.Settings.Extra)
	}
	if err != nil {
		return nil, Errorf(KindFatal, "cannot encode the request: %v", err)
	}
	return body, nil
}

// mergeJSON merges overrides into base recursively. It decodes only the objects that it changes, so a
// schema retains its property order.
func mergeJSON(base json.RawMessage, overrides any) (json.RawMessage, error) {
	members, isObject := overrides.(map[string]any)
	if !isObject || !bytes.HasPrefix(base, []byte("{")) {
		return json.Marshal(overrides)
	}
	var fields map[string]json.RawMessage
	err := json.Unmarshal(base, &fields)
	for name, value := range members {
		if err == nil {
			fields[name], err = mergeJSON(fields[name], value)
		}
	}
	if err != nil {
		return nil, err
	}
	return json.Marshal(fields)
}

// GetSchemaMembers returns the top-level members of a valid request's schema, as the SDKs require. The
// values remain encoded, because a model generates properties in the schema's order.
func (r *Request) GetSchemaMembers() map[string]any {
	var encoded map[string]json.RawMessage
	_ = json.Unmarshal(r.Schema, &encoded) // ValidateContent has checked that it is an object
	members := make(map[string]any, len(encoded))
	for name, value := range encoded {
		members[name] = value
	}
	return members
}
