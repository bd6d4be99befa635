package openai

import (
	"bytes"
	"context"
	"fmt"
	"slices"

	sdk "github.com/openai/openai-go/v3"

	"evalsh/internal/model"
	"evalsh/internal/provider"
	"evalsh/internal/wire"
)

// tagMetadataKey is the metadata key by which FindBatch identifies a batch.
const tagMetadataKey = "evalsh"

// lineOverheadBytes is an upper bound on the bytes of a batch line outside the request's body.
const lineOverheadBytes = 160

func (c *client) GetLimits() (int, int64) { return 50_000, 200e6 }

func (c *client) GetRequestSize(r *model.Request) int64 {
	body, _ := c.encodeBatchBody(r) // SubmitBatch reports the error
	return int64(len(body)) + lineOverheadBytes
}

func (c *client) encodeBatchBody(r *model.Request) ([]byte, error) {
	return c.encodeNonStreamingBody(r, computeEffectiveSettings(r).Settings, c.usesMaxCompletionTokens(r.Model.Name))
}

func (c *client) SubmitBatch(ctx context.Context, tag string, items []provider.BatchItem) (string, error) {
	endpoint := "/v1/" + getAPIPath(items[0].Request)
	var lines bytes.Buffer
	for _, item := range items {
		body, err := c.encodeBatchBody(item.Request)
		if err != nil {
			return "", err
		}
		fmt.Fprintf(&lines, `{"custom_id":%q,"method":"POST","url":%q,"body":%s}`+"\n", item.ID, endpoint, body)
	}
	file, err := c.files.New(ctx, sdk.FileNewParams{
		File: sdk.File(&lines, "evalsh.jsonl", "application/jsonl"), Purpose: sdk.FilePurposeBatch,
	})
	if err != nil {
		e := model.AsError(err)
		e.IsBilled = false // uploading a file runs no request
		return "", e
	}
	batch, err := c.batches.New(ctx, sdk.BatchNewParams{
		InputFileID: file.ID, Endpoint: sdk.BatchNewParamsEndpoint(endpoint),
		CompletionWindow: sdk.BatchNewParamsCompletionWindow24h, Metadata: sdk.Metadata{tagMetadataKey: tag},
	})
	if err != nil {
		return "", provider.ClassifySubmitError(err)
	}
	return batch.ID, nil
}

func (c *client) FindBatch(ctx context.Context, s provider.Submission) (string, error) {
	newestFirst := c.batches.ListAutoPaging(ctx, sdk.BatchListParams{Limit: sdk.Int(100)})
	for newestFirst.Next() {
		batch := newestFirst.Current()
		if batch.Metadata[tagMetadataKey] == s.Tag && !slices.Contains(s.KnownBatchIDs, batch.ID) {
			return batch.ID, nil
		}
		if batch.CreatedAt < s.GetEarliestTime().Unix() {
			break
		}
	}
	return "", newestFirst.Err()
}

func (c *client) PollBatch(ctx context.Context, id string) (provider.BatchState, error) {
	batch, err := c.batches.Get(ctx, id)
	if err != nil {
		return provider.BatchState{}, err
	}
	counts := batch.RequestCounts
	state := provider.BatchState{Status: string(batch.Status), DoneCount: int(counts.Completed + counts.Failed), TotalCount: int(counts.Total)}
	switch batch.Status {
	case sdk.BatchStatusCompleted, sdk.BatchStatusExpired, sdk.BatchStatusCancelled:
		state.HasEnded = true
	case sdk.BatchStatusFailed:
		state.HasEnded = true
		state.Failure = classifyBatchFailure(batch)
	}
	return state, nil
}

func classifyBatchFailure(batch *sdk.Batch) *model.Error {
	apiError := wire.APIError{Message: "the vendor reported no reason"}
	if reasons := batch.Errors.Data; len(reasons) > 0 {
		apiError = wire.APIError{Code: reasons[0].Code, Message: reasons[0].Message}
	}
	return provider.ClassifyBatchFailure(batch.ID, &apiError)
}

func (c *client) ReadResults(ctx context.Context, id string, getRequest func(string) *model.Request, onResult func(provider.BatchResult) error) error {
	batch, err := c.batches.Get(ctx, id)
	if err != nil {
		return err
	}
	for _, file := range []string{batch.OutputFileID, batch.ErrorFileID} {
		if file == "" {
			continue
		}
		response, err := c.files.Content(ctx, file)
		if err != nil {
			return err
		}
		if err := provider.ReadResults(response.Body, getRequest, computeEffectiveSettings, onResult); err != nil {
			return err
		}
	}
	return nil
}
