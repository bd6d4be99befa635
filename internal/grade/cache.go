package grade

import (
	"context"
	"sync"

	"evalsh/internal/table"
)

// A tableCache stores values that graders derive from a whole table, for one call of GradeRecords.
type tableCache struct {
	ctx     context.Context
	getters sync.Map // from a key to the sync.OnceValues function of its value
}

// ComputeOnce returns compute's result for the table of row. It calls compute once per key and grading, and is safe
// for concurrent use. Calls with equal keys must have the same T.
func ComputeOnce[T any](row *Row, key any, compute func(context.Context, *table.Table) (T, error)) (T, error) {
	getter, isCached := row.cache.getters.Load(key)
	if !isCached {
		ctx := row.cache.ctx
		records := row.table
		getter, _ = row.cache.getters.LoadOrStore(key, sync.OnceValues(func() (T, error) { return compute(ctx, records) }))
	}
	return getter.(func() (T, error))()
}
