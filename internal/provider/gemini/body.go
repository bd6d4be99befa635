package gemini

import (
	"slices"

	"google.golang.org/genai"

	"evalsh/internal/model"
	"evalsh/internal/transcript"
)

type jsonObject = map[string]any

type requestBody struct {
	Contents          []content               `json:"contents"`
	SystemInstruction *content                `json:"systemInstruction,omitempty"`
	Tools             []*genai.Tool           `json:"tools,omitempty"`
	GenerationConfig  *genai.GenerationConfig `json:"generationConfig"`
}

type content struct {
	Role  string `json:"role"`
	Parts []any  `json:"parts"`
}

// placeholderSignature is the value that Google documents for a function call that Gemini did not generate. See
// https://ai.google.dev/gemini-api/docs/thought-signatures#faqs.
const placeholderSignature = "skip_thought_signature_validator"

// encodeBody returns r's body with the effective settings s.
func encodeBody(r *model.Request, s model.Settings) ([]byte, error) {
	system, conversation := r.SplitSystem()
	body := requestBody{Contents: buildContents(conversation), Tools: buildTools(r.Tools), GenerationConfig: buildConfig(r, s)}
	if system != "" {
		body.SystemInstruction = &content{Role: genai.RoleUser, Parts: []any{jsonObject{"text": system}}}
	}
	return r.EncodeBody(body)
}

func buildTools(tools []model.Tool) []*genai.Tool {
	if len(tools) == 0 {
		return nil
	}
	declarations := make([]*genai.FunctionDeclaration, len(tools))
	for i, tool := range tools {
		declarations[i] = &genai.FunctionDeclaration{Name: tool.Name, Description: tool.Description, ParametersJsonSchema: tool.Parameters}
	}
	return []*genai.Tool{{FunctionDeclarations: declarations}}
}

func buildContents(conversation []transcript.Message) (contents []content) {
	conversation = slices.Clone(conversation)
	transcript.NameToolResults(conversation)
	for _, turn := range transcript.SplitTurns(conversation) {
		c := content{Role: genai.RoleUser, Parts: buildParts(turn)}
		if turn[0].IsModelOutput() {
			c.Role = genai.RoleModel
		}
		if len(c.Parts) > 0 {
			contents = append(contents, c)
		}
	}
	return contents
}

func buildParts(turn []transcript.Message) (parts []any) {
	for _, part := range turn[0].ListNativeBlocks() {
		parts = append(parts, part)
	}
	if parts != nil {
		return parts
	}
	for _, m := range turn {
		for _, image := range m.Images {
			parts = append(parts, genai.NewPartFromBytes(image.Data, image.MediaType))
		}
		switch {
		case m.Role == transcript.Reasoning: // only a signature restores reasoning
		case m.Role == transcript.ToolCall:
			parts = append(parts, jsonObject{"functionCall": buildFunction(m, "args", m.EncodeArguments()), "thoughtSignature": placeholderSignature})
		case m.Role == transcript.ToolResult && m.IsError:
			parts = append(parts, jsonObject{"functionResponse": buildFunction(m, "response", jsonObject{"error": m.Content})})
		case m.Role == transcript.ToolResult:
			parts = append(parts, jsonObject{"functionResponse": buildFunction(m, "response", jsonObject{"output": m.Content})})
		case m.Content != "" || (len(m.Images) == 0 && len(turn) == 1):
			parts = append(parts, jsonObject{"text": m.Content})
		}
	}
	return parts
}

// buildFunction returns a functionCall or functionResponse. Without IDs, Gemini matches the two by their order.
func buildFunction(m transcript.Message, member string, value any) jsonObject {
	function := jsonObject{"name": m.Tool, member: value}
	if !model.IsGeneratedCallID(m.CallID) {
		function["id"] = m.CallID
	}
	return function
}

func buildConfig(r *model.Request, effective model.Settings) *genai.GenerationConfig {
	s := r.Settings
	config := &genai.GenerationConfig{
		Temperature: convertOptional[float32](s.Temperature), TopP: convertOptional[float32](s.TopP), Seed: convertOptional[int32](s.Seed),
		StopSequences: s.Stop, ThinkingConfig: buildThinkingConfig(r.Model.Name, effective),
	}
	if s.MaxTokens != nil {
		config.MaxOutputTokens = int32(*s.MaxTokens)
	}
	if r.Schema != nil {
		config.ResponseMIMEType = "application/json"
		config.ResponseJsonSchema = r.Schema
	}
	return config
}

func convertOptional[To float32 | int32, From float64 | int64](value *From) *To {
	if value == nil {
		return nil
	}
	return new(To(*value))
}
