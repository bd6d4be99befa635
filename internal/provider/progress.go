package provider

import (
	"context"
	"time"
)

// maxKeepAliveDuration is how long keep-alive events alone count as progress. Vendors
// send them during hidden reasoning, but so does a gateway whose upstream has hung.
const maxKeepAliveDuration = time.Hour

type progressKey struct{}

// WithProgress returns a context under which Client.Call invokes onProgress whenever
// part of a streamed answer arrives. The caller uses it to reset an idle timeout.
func WithProgress(ctx context.Context, onProgress func()) context.Context {
	return context.WithValue(ctx, progressKey{}, onProgress)
}

// newProgressReporter returns the wire.ReadStream callback that invokes ctx's onProgress.
func newProgressReporter(ctx context.Context) func(isKeepAlive bool) {
	onProgress, _ := ctx.Value(progressKey{}).(func())
	lastContentTime := time.Now()
	return func(isKeepAlive bool) {
		if !isKeepAlive {
			lastContentTime = time.Now()
		}
		if onProgress != nil && time.Since(lastContentTime) < maxKeepAliveDuration {
			onProgress()
		}
	}
}
