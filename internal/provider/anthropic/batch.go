package anthropic

import (
	"bytes"
	"context"
	"fmt"
	"net/http"
	"net/url"
	"slices"

	sdk "github.com/anthropics/anthropic-sdk-go/v2"

	"evalsh/internal/model"
	"evalsh/internal/provider"
)

// itemOverheadBytes is an upper bound on the bytes of a batch item outside the request's body.
const itemOverheadBytes = 112

func (c *client) GetLimits() (int, int64) { return 100_000, 256e6 }

func (c *client) GetRequestSize(r *model.Request) int64 {
	body, _ := encodeBatchBody(r, computeEffectiveSettings(r).Settings) // SubmitBatch reports the error
	return int64(len(body)) + itemOverheadBytes
}

// SubmitBatch ignores the tag, because Anthropic's batches have no metadata.
func (c *client) SubmitBatch(ctx context.Context, _ string, items []provider.BatchItem) (string, error) {
	requests := bytes.NewBufferString(`{"requests":[`)
	for i, item := range items {
		body, err := encodeBatchBody(item.Request, computeEffectiveSettings(item.Request).Settings)
		if err != nil {
			return "", err
		}
		if i > 0 {
			requests.WriteByte(',')
		}
		fmt.Fprintf(requests, `{"custom_id":%q,"params":%s}`, item.ID, body)
	}
	requests.WriteString("]}")
	var batch sdk.MessageBatch
	if err := c.executeRequest(ctx, http.MethodPost, "v1/messages/batches", requests.Bytes(), &batch); err != nil {
		return "", provider.ClassifySubmitError(err)
	}
	return batch.ID, nil
}

// FindBatch searches the recent batches with len(s.IDs) requests. Only a batch's results list its item
// IDs, so a candidate in progress causes a KindRetry error. An archived batch cannot be checked, and is returned if
// no other matches.
func (c *client) FindBatch(ctx context.Context, s provider.Submission) (string, error) {
	var pendingErr error
	var archivedID string
	newestFirst := c.batches.ListAutoPaging(ctx, sdk.MessageBatchListParams{Limit: sdk.Int(100)})
	for newestFirst.Next() {
		batch := newestFirst.Current()
		if batch.CreatedAt.Before(s.GetEarliestTime()) {
			break
		}
		switch state := convertBatchState(&batch); {
		case state.TotalCount != len(s.IDs) || slices.Contains(s.KnownBatchIDs, batch.ID):
		case state.IsArchived:
			archivedID = batch.ID
		case !state.HasEnded:
			pendingErr = model.Errorf(model.KindRetry, "waiting for batch %s to end, to learn whether it is the one that was being submitted", batch.ID)
		default:
			found, err := c.hasItemIDs(ctx, batch.ID, s.IDs)
			if err != nil {
				return "", err
			}
			if found {
				return batch.ID, nil
			}
		}
	}
	if err := newestFirst.Err(); err != nil {
		return "", err
	}
	if pendingErr != nil {
		return "", pendingErr
	}
	return archivedID, nil
}

func (c *client) hasItemIDs(ctx context.Context, id string, itemIDs []string) (bool, error) {
	var resultIDs []string
	err := c.ReadResults(ctx, id, func(string) *model.Request { return nil }, func(r provider.BatchResult) error {
		resultIDs = append(resultIDs, r.ID)
		return nil
	})
	slices.Sort(resultIDs)
	return slices.Equal(resultIDs, slices.Sorted(slices.Values(itemIDs))), err
}

func (c *client) PollBatch(ctx context.Context, id string) (provider.BatchState, error) {
	batch, err := c.batches.Get(ctx, id, sdk.MessageBatchGetParams{})
	if err != nil {
		return provider.BatchState{}, err
	}
	return convertBatchState(batch), nil
}

func convertBatchState(batch *sdk.MessageBatch) provider.BatchState {
	counts := batch.RequestCounts
	done := int(counts.Succeeded + counts.Errored + counts.Canceled + counts.Expired)
	return provider.BatchState{
		HasEnded:   batch.ProcessingStatus == sdk.MessageBatchProcessingStatusEnded,
		IsArchived: !batch.ArchivedAt.IsZero(),
		Status:     string(batch.ProcessingStatus), DoneCount: done, TotalCount: done + int(counts.Processing),
	}
}

// ReadResults does not follow the batch's results_url, which could send the key to another host.
func (c *client) ReadResults(ctx context.Context, id string, getRequest func(string) *model.Request, onResult func(provider.BatchResult) error) error {
	var response *http.Response
	if err := c.executeRequest(ctx, http.MethodGet, "v1/messages/batches/"+url.PathEscape(id)+"/results", nil, &response); err != nil {
		return err
	}
	return provider.ReadResults(response.Body, getRequest, computeEffectiveSettings, onResult)
}
