// Package anthropic calls Anthropic's Messages and Message Batches APIs.
package anthropic

import (
	"context"
	"net/http"
	"slices"
	"strings"

	sdk "github.com/anthropics/anthropic-sdk-go/v2"
	"github.com/anthropics/anthropic-sdk-go/v2/option"

	"evalsh/internal/model"
	"evalsh/internal/provider"
)

// executeFunc is the type of the SDK client's Execute method. A field of the client's type would make the
// linker retain every service of the SDK.
type executeFunc func(ctx context.Context, method, path string, body, result any, options ...option.RequestOption) error

type client struct {
	executeRequest executeFunc
	batches        sdk.MessageBatchService
}

// New is the provider.Driver for model.Anthropic.
func New(c provider.Connection) (provider.Client, error) {
	options := []option.RequestOption{
		option.WithBaseURL(c.URL + "/"), option.WithHTTPClient(c.HTTP), option.WithMaxRetries(0), option.WithoutOpenTelemetry(),
	}
	if c.Key != "" {
		options = append(options, option.WithAPIKey(c.Key))
	}
	// sdk.NewClient would look for credentials in the environment and on disk.
	return &client{executeRequest: (&sdk.Client{Options: options}).Execute, batches: sdk.NewMessageBatchService(options...)}, nil
}

func (c *client) Call(ctx context.Context, r *model.Request) (*model.Reply, error) {
	effective := computeEffectiveSettings(r)
	body, err := encodeBody(r, effective.Settings, map[string]any{"stream": true})
	if err != nil {
		return nil, err
	}
	var response *http.Response
	if err := c.executeRequest(ctx, http.MethodPost, "v1/messages", body, &response); err != nil {
		return nil, err
	}
	return provider.ReadReply(ctx, response, effective)
}

func computeEffectiveSettings(r *model.Request) model.EffectiveSettings {
	e := r.ResolveReasoning()
	e.MaxTokens = new(r.ResolveMaxTokens())
	e.DropSetting(model.SettingSeed, "the Messages API takes none")
	return e
}

// encodeBatchBody returns the body of a call that is not streamed.
func encodeBatchBody(r *model.Request, s model.Settings) ([]byte, error) {
	return encodeBody(r, s, map[string]any{})
}

// encodeBody returns r's body with the effective settings s. It adds to extraFields, the
// fields that the SDK's parameters lack.
func encodeBody(r *model.Request, s model.Settings, extraFields map[string]any) ([]byte, error) {
	p := sdk.MessageNewParams{Model: r.Model.Name, MaxTokens: *s.MaxTokens}
	system, turns := r.SplitSystem()
	if system != "" {
		p.System = []sdk.TextBlockParam{{Text: system}}
		if slices.ContainsFunc(r.MarkBreakpoints(), isSystemBreakpoint) {
			p.System[0].CacheControl = sdk.NewCacheControlEphemeralParam()
		}
	}
	extraFields["messages"] = buildMessages(turns)
	if len(r.Tools) > 0 {
		extraFields["tools"] = buildTools(r)
	}
	if len(s.Stop) > 0 {
		p.StopSequences = s.Stop
	}
	if r.Schema != nil {
		p.OutputConfig.Format.Schema = r.GetSchemaMembers()
	}
	// The SDK has no fields for these two settings, which older models accept.
	if s.Temperature != nil {
		extraFields["temperature"] = *s.Temperature
	}
	if s.TopP != nil {
		extraFields["top_p"] = *s.TopP
	}
	p.SetExtraFields(extraFields)
	if err := setThinking(&p, s.Reasoning, s.ThinkingBudget); err != nil {
		return nil, err
	}
	return r.EncodeBody(p)
}

func setThinking(p *sdk.MessageNewParams, effort string, budget int64) error {
	switch {
	case effort == "":
	case effort == model.NoReasoning && strings.HasPrefix(p.Model, "claude-sonnet-5-5"):
		p.Thinking.OfBetweenTools = new(sdk.NewThinkingConfigBetweenToolsParam()) // disables thinking in a request without tools
	case effort == model.NoReasoning:
		p.Thinking.OfDisabled = new(sdk.NewThinkingConfigDisabledParam())
	case budget == 0:
		p.Thinking.OfAdaptive = &sdk.ThinkingConfigAdaptiveParam{}
		p.OutputConfig.Effort = sdk.OutputConfigEffort(effort)
	case p.MaxTokens <= budget:
		return model.Errorf(model.KindFatal, "max_tokens: got %d, expected more than the thinking budget of %d tokens for %s", p.MaxTokens, budget, p.Model)
	default:
		p.Thinking = sdk.ThinkingConfigParamOfEnabled(budget)
	}
	return nil
}
