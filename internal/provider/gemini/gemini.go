// Package gemini calls the Gemini API's streamGenerateContent and batchGenerateContent.
//
// It uses the SDK's types but not its client, which converts unknown token counts to 0, drops the unknown fields of a
// part that must be passed back unchanged, and may continue a truncated answer with further paid calls.
package gemini

import (
	"bytes"
	"context"
	"net/http"
	"net/url"
	"strings"

	"evalsh/internal/model"
	"evalsh/internal/provider"
)

type client struct {
	httpClient *http.Client
	baseURL    string // without the API version
	apiKey     string
}

// New is the provider.Driver for model.Gemini.
func New(c provider.Connection) (provider.Client, error) {
	return &client{httpClient: c.HTTP, baseURL: strings.TrimSuffix(c.URL, "/v1beta"), apiKey: c.Key}, nil
}

func (c *client) Call(ctx context.Context, r *model.Request) (*model.Reply, error) {
	effective := computeEffectiveSettings(r)
	body, err := encodeBody(r, effective.Settings)
	if err != nil {
		return nil, err
	}
	response, err := c.sendRequest(ctx, http.MethodPost, formatModelPath(r.Model.Name)+":streamGenerateContent?alt=sse", body)
	if err != nil {
		return nil, err
	}
	return provider.ReadReply(ctx, response, effective)
}

// sendRequest returns a response with a 2xx status, whose body the caller must close.
func (c *client) sendRequest(ctx context.Context, method, path string, body []byte) (*http.Response, error) {
	request, err := http.NewRequestWithContext(ctx, method, c.baseURL+path, bytes.NewReader(body))
	if err != nil {
		return nil, model.Errorf(model.KindFatal, "cannot build the request: %v", err)
	}
	request.Header.Set("Content-Type", "application/json")
	if c.apiKey != "" {
		request.Header.Set("X-Goog-Api-Key", c.apiKey)
	}
	return c.httpClient.Do(request)
}

func formatModelPath(name string) string {
	if tunedName, isTuned := strings.CutPrefix(name, "tunedModels/"); isTuned {
		return "/v1beta/tunedModels/" + url.PathEscape(tunedName)
	}
	return "/v1beta/models/" + url.PathEscape(strings.TrimPrefix(name, "models/"))
}
