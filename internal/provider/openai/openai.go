// Package openai calls OpenAI's Chat Completions, Responses and Batch APIs, and
// any server that is compatible with them.
package openai

import (
	"context"
	"net/http"
	"regexp"
	"strings"
	"sync"

	sdk "github.com/openai/openai-go/v3"
	"github.com/openai/openai-go/v3/option"

	"evalsh/internal/model"
	"evalsh/internal/provider"
	"evalsh/internal/transcript"
)

// executeFunc is the type of the SDK client's Execute method. A field of the client's type would make the
// linker retain every service of the SDK.
type executeFunc func(ctx context.Context, method, path string, body, result any, options ...option.RequestOption) error

type client struct {
	executeRequest executeFunc
	batches        sdk.BatchService
	files          sdk.FileService
	connection     provider.Connection

	// limitOverrides maps a model whose server rejected the default name of the token limit to whether it
	// accepts max_completion_tokens.
	limitOverrides sync.Map
	// nonStreamingModels contains the models whose server rejected a streaming request.
	nonStreamingModels sync.Map
}

// New is the provider.Driver for model.OpenAI.
func New(c provider.Connection) (provider.Client, error) {
	options := []option.RequestOption{
		option.WithBaseURL(c.URL + "/"), option.WithAPIKey(c.Key), option.WithHTTPClient(c.HTTP), option.WithMaxRetries(0),
	}
	for name, value := range c.Header {
		if value != "" {
			options = append(options, option.WithHeader(name, value))
		}
	}
	// sdk.NewClient would add keys and headers from the environment.
	return &client{
		executeRequest: (&sdk.Client{Options: options}).Execute,
		batches:        sdk.NewBatchService(options...),
		files:          sdk.NewFileService(options...),
		connection:     c,
	}, nil
}

func (c *client) Call(ctx context.Context, r *model.Request) (*model.Reply, error) {
	effective := computeEffectiveSettings(r)
	usesCompletionLimit := c.usesMaxCompletionTokens(r.Model.Name)
	_, isUnstreamed := c.nonStreamingModels.Load(r.Model.Name)
	body, err := c.encodeBody(r, effective.Settings, usesCompletionLimit, !isUnstreamed)
	if err != nil {
		return nil, err
	}
	var response *http.Response
	if err := c.executeRequest(ctx, http.MethodPost, getAPIPath(r), body, &response); err != nil {
		failure := model.AsError(err)
		if !isUnstreamed && isStreamRejection(failure) {
			c.nonStreamingModels.Store(r.Model.Name, true)
			return c.Call(ctx, r)
		}
		return nil, explainRoutingError(r, c.switchLimitName(r, usesCompletionLimit, failure))
	}
	reply, err := provider.ReadReply(ctx, response, effective)
	if err != nil {
		return nil, err
	}
	if err := c.checkTruncation(r, reply); err != nil {
		return nil, err
	}
	return reply, nil
}

var getStreamParameterPattern = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`(?i)\bstream(ing|_options)?\b`) })

// isStreamRejection reports whether e is a validation error that names streaming. OpenAI
// streams some models only to verified organizations, and some servers lack stream_options.
func isStreamRejection(e *model.Error) bool {
	return (e.Status == http.StatusBadRequest || e.Status == http.StatusUnprocessableEntity) && getStreamParameterPattern().MatchString(e.Message)
}

func getAPIPath(r *model.Request) string {
	if r.Model.API == model.APIResponses {
		return "responses"
	}
	return "chat/completions"
}

// encodeNonStreamingBody returns the body of a call that is not streamed.
func (c *client) encodeNonStreamingBody(r *model.Request, s model.Settings, usesCompletionLimit bool) ([]byte, error) {
	return c.encodeBody(r, s, usesCompletionLimit, false)
}

func (c *client) encodeBody(r *model.Request, s model.Settings, usesCompletionLimit, stream bool) ([]byte, error) {
	if r.Model.API != model.APIResponses {
		return r.EncodeBody(c.buildChatParams(r, s, usesCompletionLimit, stream))
	}
	params := buildResponseParams(r, s)
	extraFields := jsonObject{"input": buildResponsesInput(r)}
	if len(r.Tools) > 0 {
		extraFields["tools"] = buildResponsesTools(r.Tools)
	}
	if stream {
		extraFields["stream"] = true
	}
	if preferences := c.getProviderPreferences(); preferences != nil {
		extraFields["provider"] = preferences
	}
	if options := getCacheOptions(r); options != nil {
		extraFields["prompt_cache_options"] = options
	}
	params.SetExtraFields(extraFields)
	return r.EncodeBody(params)
}

var getOpenAINamePattern = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^(ft:)?(gpt-\d|o\d|chatgpt-)`) })

// usesMaxCompletionTokens reports whether the limit is sent as max_completion_tokens, which OpenAI's
// reasoning models require, rather than as max_tokens, which Ollama requires.
func (c *client) usesMaxCompletionTokens(name string) bool {
	if usesCompletionLimit, ok := c.limitOverrides.Load(name); ok {
		return usesCompletionLimit.(bool)
	}
	return c.connection.Vendor.UsesMaxCompletionTokens && (c.connection.IsOfficial || getOpenAINamePattern().MatchString(name))
}

// switchLimitName switches the name of the token limit, at most once per model, if e rejects the name that
// was sent. It returns e, changed to KindRetry after a switch.
func (c *client) switchLimitName(r *model.Request, sentCompletionLimit bool, e *model.Error) *model.Error {
	if e.Setting != model.SettingMaxTokens || r.Model.API == model.APIResponses || !strings.Contains(e.Message, "max_completion_tokens") {
		return e
	}
	if !strings.Contains(strings.ToLower(e.Message), "not supported") {
		return e
	}
	if stored, _ := c.limitOverrides.LoadOrStore(r.Model.Name, !sentCompletionLimit); stored != sentCompletionLimit {
		e.Kind = model.KindRetry
		e.Setting = ""
	}
	return e
}

func computeEffectiveSettings(r *model.Request) model.EffectiveSettings {
	e := r.ResolveReasoning()
	if r.Model.API == model.APIResponses {
		e.DropSetting(model.SettingSeed, "the Responses API takes none")
	}
	return e
}

// selectEffort returns the reasoning effort to send, or "". Models without reasoning reject even "none".
func selectEffort(name string, s model.Settings) string {
	if s.Reasoning == model.NoReasoning && (strings.HasPrefix(name, "gpt-4") || strings.HasPrefix(name, "gpt-3")) {
		return ""
	}
	return s.Reasoning
}

// getCacheOptions disables the implicit breakpoint, at which every prompt would be billed for a cache write. It
// returns nil for a model that does not charge for writes.
func getCacheOptions(r *model.Request) jsonObject {
	if r.GetCacheMode() != model.CacheExplicit {
		return nil
	}
	return jsonObject{"mode": "explicit"}
}

func buildTextPart(partType string, m transcript.Message) jsonObject {
	part := jsonObject{"type": partType, "text": m.Content}
	if m.IsCacheBreakpoint {
		part["prompt_cache_breakpoint"] = jsonObject{"mode": "explicit"}
	}
	return part
}

func encodeDataURL(image transcript.Image) string {
	return "data:" + image.MediaType + ";base64," + image.EncodeBase64()
}

// schemaName labels a structured output; the API requires one.
const schemaName = "answer"
