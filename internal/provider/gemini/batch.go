package gemini

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"evalsh/internal/model"
	"evalsh/internal/provider"
	"evalsh/internal/wire"
)

// itemOverheadBytes is an upper bound on the bytes of a batch item outside the request's body.
const itemOverheadBytes = 112

// operation is a batch as the API returns it.
type operation struct {
	Name     string
	Error    json.RawMessage
	Metadata struct {
		DisplayName, State string
		BatchStats         struct{ RequestCount, SuccessfulRequestCount, FailedRequestCount json.Number }
		Output             batchOutput
	}
}

func (o *operation) getID() string { return strings.TrimPrefix(o.Name, "batches/") }

type batchOutput struct {
	ResponsesFile    string
	InlinedResponses struct{ InlinedResponses []json.RawMessage }
}

func (o batchOutput) hasResults() bool {
	return o.ResponsesFile != "" || len(o.InlinedResponses.InlinedResponses) > 0
}

// GetLimits returns a size below the API's 20 MB for inline requests. The request count bounds the size of the results,
// which arrive in one response.
func (c *client) GetLimits() (int, int64) { return 5000, 19e6 }

func (c *client) GetRequestSize(r *model.Request) int64 {
	body, _ := encodeBody(r, computeEffectiveSettings(r).Settings) // SubmitBatch reports the error
	return int64(len(body)) + itemOverheadBytes
}

// SubmitBatch sends tag as the batch's display name.
func (c *client) SubmitBatch(ctx context.Context, tag string, items []provider.BatchItem) (string, error) {
	requests := make([]jsonObject, len(items))
	for i, item := range items {
		body, err := encodeBody(item.Request, computeEffectiveSettings(item.Request).Settings)
		if err != nil {
			return "", err
		}
		requests[i] = jsonObject{"request": json.RawMessage(body), "metadata": jsonObject{"key": item.ID}}
	}
	batch := jsonObject{"displayName": tag, "inputConfig": jsonObject{"requests": jsonObject{"requests": requests}}}
	body, _ := json.Marshal(jsonObject{"batch": batch}) // encodeBody returns valid JSON
	var created operation
	if err := c.fetchJSON(ctx, http.MethodPost, formatModelPath(items[0].Request.Model.Name)+":batchGenerateContent", body, &created); err != nil {
		return "", provider.ClassifySubmitError(err)
	}
	if created.Name == "" {
		return "", &model.Error{Kind: model.KindRetry, Message: "the response has no batch name", IsBilled: true}
	}
	return created.getID(), nil
}

// FindBatch reads every page of the list, whose order is not documented.
func (c *client) FindBatch(ctx context.Context, s provider.Submission) (string, error) {
	query := url.Values{"pageSize": {"100"}}
	for {
		var page struct {
			Operations    []operation
			NextPageToken string
		}
		if err := c.fetchJSON(ctx, http.MethodGet, "/v1beta/batches?"+query.Encode(), nil, &page); err != nil {
			return "", err
		}
		for _, batch := range page.Operations {
			if batch.Metadata.DisplayName == s.Tag && !slices.Contains(s.KnownBatchIDs, batch.getID()) {
				return batch.getID(), nil
			}
		}
		if page.NextPageToken == "" {
			return "", nil
		}
		query.Set("pageToken", page.NextPageToken)
	}
}

func (c *client) PollBatch(ctx context.Context, id string) (provider.BatchState, error) {
	batch, err := c.fetchBatch(ctx, id)
	if err != nil {
		return provider.BatchState{}, err
	}
	stats := batch.Metadata.BatchStats
	state := provider.BatchState{
		Status:     batch.Metadata.State,
		DoneCount:  parseCount(stats.SuccessfulRequestCount) + parseCount(stats.FailedRequestCount),
		TotalCount: parseCount(stats.RequestCount),
	}
	hasResults := batch.Metadata.Output.hasResults()
	switch _, outcome, _ := strings.Cut(state.Status, "_STATE_"); outcome {
	case "SUCCEEDED":
		state.HasEnded = true
		state.IsArchived = !hasResults
	case "CANCELLED", "EXPIRED":
		state.HasEnded = true
	case "FAILED":
		state.HasEnded = true
		if !hasResults {
			state.Failure = provider.ClassifyBatchFailure(id, wire.DecodeRPCStatus(batch.Error))
		}
	}
	return state, nil
}

// parseCount returns 0 for a count that the API omits.
func parseCount(number json.Number) int {
	count, _ := number.Int64()
	return int(count)
}

func (c *client) ReadResults(ctx context.Context, id string, getRequest func(string) *model.Request, onResult func(provider.BatchResult) error) error {
	batch, err := c.fetchBatch(ctx, id)
	if err != nil {
		return err
	}
	lines, err := c.openResults(ctx, batch.Metadata.Output)
	if err != nil {
		return err
	}
	return provider.ReadResults(lines, getRequest, computeEffectiveSettings, onResult)
}

// openResults returns output as JSON Lines.
func (c *client) openResults(ctx context.Context, output batchOutput) (io.ReadCloser, error) {
	if output.ResponsesFile != "" {
		name := url.PathEscape(strings.TrimPrefix(output.ResponsesFile, "files/"))
		response, err := c.sendRequest(ctx, http.MethodGet, "/download/v1beta/files/"+name+":download?alt=media", nil)
		if err != nil {
			return nil, err
		}
		return response.Body, nil
	}
	var lines bytes.Buffer
	for _, result := range output.InlinedResponses.InlinedResponses {
		_ = json.Compact(&lines, result) // the decoder has validated it
		lines.WriteByte('\n')
	}
	return io.NopCloser(&lines), nil
}

func (c *client) fetchBatch(ctx context.Context, id string) (batch operation, err error) {
	err = c.fetchJSON(ctx, http.MethodGet, "/v1beta/batches/"+url.PathEscape(id), nil, &batch)
	return batch, err
}

// fetchJSON sends a request, and decodes the response into result.
func (c *client) fetchJSON(ctx context.Context, method, path string, body []byte, result any) error {
	response, err := c.sendRequest(ctx, method, path, body)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if err := json.NewDecoder(response.Body).Decode(result); err != nil {
		return model.NewIncompleteError(fmt.Errorf("cannot decode the batch: %w", err))
	}
	return nil
}
