package dispatch

import (
	"context"
	"errors"
	"testing"
	"time"

	"evalsh/internal/model"
	"evalsh/internal/store"
)

func (f *fixture) expectBatchCount(expected int) {
	f.t.Helper()
	if count := len(f.vendor.results); count != expected {
		f.t.Fatalf("got %d batches, expected %d", count, expected)
	}
}

func TestRunJob_FindsBatchAfterLostSubmitReply(t *testing.T) {
	runFixture(t, echoPrompt, func(f *fixture) {
		f.setCap(10)
		f.vendor.shouldDropNextSubmitReply = true
		f.expectError(f.newCalls(3), Job{IsBatch: true}, ErrUnfinished, "may or may not")
		f.expectTexts(f.runCalls(f.newCalls(3), Job{IsBatch: true}), "to q0,to q1,to q2")
		f.expectBatchCount(1)
	})
}

func TestRunJob_SubmitsBatchAfterOutage(t *testing.T) {
	for name, test := range map[string]struct {
		failure       *model.Error
		acceptedCount int // of batches before the outage
	}{
		"429 for the first batch":        {newRateLimitError(0), 0},
		"unreachable for the next batch": {unreachableError, 1},
	} {
		t.Run(name, func(t *testing.T) {
			runFixture(t, echoPrompt, func(f *fixture) {
				f.setCap(1) // covers six calls at a time
				endTime := time.Now().Add(3 * time.Minute)
				f.vendor.getSubmitError = func() *model.Error {
					if len(f.vendor.results) == test.acceptedCount && time.Now().Before(endTime) {
						return test.failure
					}
					return nil
				}
				f.expectNoFailure(f.runCalls(f.newCalls(10), Job{IsBatch: true}))
				f.expectRequestCount(10)
				f.expectCharge(10 * 0.025)
			})
		})
	}
}

func TestRunJob_FailsFastIfFirstBatchIsUnreachable(t *testing.T) {
	runFixture(t, echoPrompt, func(f *fixture) {
		f.setCap(1)
		f.vendor.getSubmitError = func() *model.Error { return unreachableError }
		startTime := time.Now()
		f.expectError(f.newCalls(3), Job{IsBatch: true}, ErrUnfinished, "cannot reach")
		if elapsed := time.Since(startTime); elapsed > 30*time.Second {
			t.Errorf("job duration in fake time: got %v, expected at most 30s", elapsed)
		}
		f.expectCharge(0)
	})
}

func TestRunJob_KeepsBatchesWithinCap(t *testing.T) {
	runFixture(t, repeatResponse(response{Text: "ok", OutputTokens: 30}), func(f *fixture) {
		f.setCap(1)
		f.expectError(f.newCalls(10), Job{IsBatch: true}, ErrUnfinished, "6 of 10")
		f.expectRequestCount(6)
	})
}

func TestRunJob_BatchesOneModelOfSeveral(t *testing.T) {
	runFixture(t, echoPrompt, func(f *fixture) {
		f.setCap(10)
		calls := f.newCalls(4)
		calls[0].Request.Model.Batch, calls[2].Request.Model.Batch = true, true
		f.expectTexts(f.runCalls(calls, Job{}), "to q0,to q1,to q2,to q3")
		f.expectBatchCount(1)
		f.expectCharge(2*0.05 + 2*0.025)
		f.runCalls(f.newCalls(4), Job{})
		f.expectRequestCount(4)
	})
}

func TestRunJob_SubmitsOneBatchPerAPI(t *testing.T) {
	runFixture(t, echoPrompt, func(f *fixture) {
		calls := f.newCalls(2)
		calls[1].Request.Model.API = model.APIResponses
		f.runCalls(calls, Job{IsBatch: true})
		f.expectBatchCount(2)
	})
}

func TestRunJob_ResumesBatchAfterRestart(t *testing.T) {
	runFixture(t, failIf(badRequest, func(r request) bool { return r.Prompt == "q1" }), func(f *fixture) {
		f.setCap(10)
		f.vendor.isBatchRunning = true
		ctx, cancel := context.WithTimeout(f.t.Context(), time.Hour)
		defer cancel()
		if _, err := f.newDispatcher().RunCalls(ctx, Job{IsBatch: true}, f.newCalls(3)); !errors.Is(err, context.DeadlineExceeded) {
			f.t.Fatalf("got %v, expected context.DeadlineExceeded", err)
		}
		f.expectMessage("waiting for batch")
		f.expectCharge(3 * 0.15)
		f.vendor.isBatchRunning = false
		f.expectTexts(f.runCalls(f.newCalls(1), Job{}), "to q0")
		f.expectTexts(f.runCalls(f.newCalls(3), Job{IsBatch: true}), "to q0,FAILED,to q2")
		f.expectBatchCount(1)
		f.expectRequestCount(3)
		f.expectCharge(2 * 0.025)
	})
}

func TestRunJob_ResubmitsOnlyExpiredCalls(t *testing.T) {
	runFixture(t, failIf(batchExpiredError, func(r request) bool { return r.Number == 2 }), func(f *fixture) {
		f.setCap(10)
		f.expectTexts(f.runCalls(f.newCalls(3), Job{IsBatch: true}), "to q0,to q1,to q2")
		f.expectBatchCount(2)
		f.expectRequestCount(4)
		f.vendor.handler = repeatResponse(response{Err: batchExpiredError})
		f.expectError(f.newCalls(4), Job{IsBatch: true}, ErrUnfinished, "unanswered in 3 batches")
	})
}

func TestRunJob_AbandonsLostBatchOnlyWithRetryFailed(t *testing.T) {
	runFixture(t, echoPrompt, func(f *fixture) {
		f.setCap(10)
		calls := f.newCalls(1)
		call := f.newDispatcher().newKeyedCall(calls[0], 0)
		f.writeEntries(
			&store.Entry{Kind: store.KindReserve, Key: call.key.String(), Endpoint: call.endpoint.url, Batch: "tag", ChargeUSD: 0.15},
			&store.Entry{Kind: store.KindBatch, Key: computeBatchKey("tag").String(), Batch: "tag", Output: "gone"})
		f.expectError(calls, Job{}, ErrUnfinished, "--retry-failed")
		f.config.ShouldRetryFailed = true
		f.expectTexts(f.runCalls(calls, Job{}), "to q0")
		f.expectCharge(0.15 + 0.05)
	})
}
