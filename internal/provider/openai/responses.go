package openai

import (
	"github.com/openai/openai-go/v3/packages/param"
	"github.com/openai/openai-go/v3/responses"
	"github.com/openai/openai-go/v3/shared"

	"evalsh/internal/model"
	"evalsh/internal/transcript"
)

func buildResponseParams(r *model.Request, s model.Settings) responses.ResponseNewParams {
	p := responses.ResponseNewParams{
		Model:           r.Model.Name,
		Temperature:     convertOptional(s.Temperature),
		TopP:            convertOptional(s.TopP),
		MaxOutputTokens: convertOptional(s.MaxTokens),
		Reasoning:       shared.ReasoningParam{Effort: shared.ReasoningEffort(selectEffort(r.Model.Name, s))},
		Store:           param.NewOpt(false), // as with Chat, the vendor stores no copy
	}
	if r.Schema != nil {
		p.Text.Format.OfJSONSchema = &responses.ResponseFormatTextJSONSchemaConfigParam{
			Name: schemaName, Schema: r.GetSchemaMembers(), Strict: param.NewOpt(true),
		}
	}
	return p
}

func buildResponseMessage(m transcript.Message) jsonObject {
	if len(m.Images) == 0 && !m.IsCacheBreakpoint {
		return jsonObject{"role": m.Role, "content": m.Content}
	}
	var parts []jsonObject
	for _, image := range m.Images {
		parts = append(parts, jsonObject{"type": "input_image", "detail": "auto", "image_url": encodeDataURL(image)})
	}
	if m.Content != "" {
		parts = append(parts, buildTextPart("input_text", m))
	}
	return jsonObject{"role": m.Role, "content": parts}
}

func convertOptional[T comparable](value *T) param.Opt[T] {
	if value == nil {
		return param.Opt[T]{}
	}
	return param.NewOpt(*value)
}
