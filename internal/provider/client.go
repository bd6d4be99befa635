package provider

import (
	"context"
	"time"

	"evalsh/internal/model"
)

// Client makes calls to one endpoint. It is safe for concurrent use.
type Client interface {
	// Call makes one attempt, which lasts until ctx ends; only agents have their own timeout. Every error
	// is a *model.Error, of kind KindRetry if the deadline of ctx passes.
	Call(ctx context.Context, r *model.Request) (*model.Reply, error)
}

// Batcher is a vendor's batch API. Every error is a *model.Error.
type Batcher interface {
	// GetLimits returns the maximum request count and byte size of one batch.
	GetLimits() (requests int, bytes int64)
	// GetRequestSize returns the bytes that r adds to a batch.
	GetRequestSize(r *model.Request) int64
	// SubmitBatch creates a batch of items, all for one model, and returns its ID. tag must be unique to
	// this submission. After an error with IsBilled the batch may exist: call FindBatch before resubmitting.
	SubmitBatch(ctx context.Context, tag string, items []BatchItem) (id string, err error)
	// FindBatch returns the ID of the batch that an interrupted SubmitBatch created, or "" if there is
	// none. It returns a KindRetry error while that cannot be determined.
	FindBatch(ctx context.Context, s Submission) (id string, err error)
	// PollBatch reports a batch's progress.
	PollBatch(ctx context.Context, id string) (BatchState, error)
	// ReadResults calls onResult for every result of an ended batch, in any order, and returns its first
	// error unwrapped. An item without a result was not run. request, which may be nil, returns the request with an item
	// ID, from which Reply.EffectiveSettings is computed.
	ReadResults(ctx context.Context, id string, request func(id string) *model.Request, onResult func(BatchResult) error) error
}

// BatchItem is a request under an id of 1 to 64 letters, digits, - and _.
type BatchItem struct {
	ID      string
	Request *model.Request
}

// Submission contains the data that FindBatch needs. It must be stored before SubmitBatch is called.
type Submission struct {
	Tag           string
	IDs           []string  // of the items
	SubmitTime    time.Time // just before SubmitBatch
	KnownBatchIDs []string  // IDs of batches to exclude, which may contain the same item IDs
}

// BatchState is a batch's progress.
type BatchState struct {
	HasEnded              bool
	Status                string // the vendor's raw value
	DoneCount, TotalCount int
	IsArchived            bool         // the vendor has deleted the results
	Failure               *model.Error // the reason that the whole batch was rejected, or nil
}

// BatchResult contains a Reply or an Err. An item that expired or was canceled has a KindRetry error.
type BatchResult struct {
	ID    string
	Reply *model.Reply
	Err   *model.Error
}

// GetEarliestTime returns the earliest creation time of s's batch, allowing for one hour of clock
// skew.
func (s Submission) GetEarliestTime() time.Time { return s.SubmitTime.Add(-time.Hour) }
