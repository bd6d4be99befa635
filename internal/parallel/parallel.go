// Package parallel runs bounded parallel loops.
package parallel

import (
	"context"
	"fmt"
	"runtime"
	"sync/atomic"

	"golang.org/x/sync/errgroup"
)

// RunTasks calls task with each index in [0, taskCount), on at most GOMAXPROCS goroutines. Tasks start in index order.
// No task starts after one has failed or ctx is canceled. It returns the first error, with a panic converted to an
// error, or else context.Cause(ctx).
func RunTasks(ctx context.Context, taskCount int, task func(index int) error) error {
	group, groupContext := errgroup.WithContext(ctx)
	var nextIndex atomic.Int64
	for range min(taskCount, runtime.GOMAXPROCS(0)) {
		group.Go(func() (err error) {
			defer func() {
				if value := recover(); value != nil {
					err = fmt.Errorf("internal error: %v", value)
				}
			}()
			for err == nil && groupContext.Err() == nil {
				index := int(nextIndex.Add(1)) - 1
				if index >= taskCount {
					break
				}
				err = task(index)
			}
			return err
		})
	}
	if err := group.Wait(); err != nil {
		return err
	}
	return context.Cause(ctx)
}
