package builtins

import (
	"errors"
	"fmt"

	"go.starlark.net/starlark"

	"evalsh/internal/dispatch"
	"evalsh/internal/grade"
	"evalsh/internal/interp"
	"evalsh/internal/plan"
	"evalsh/internal/table"
)

// A tableFuture is a table that a task computes.
type tableFuture struct {
	task   *plan.Task
	table  *table.Table       // set before task ends, unless it fails
	source grade.RecordSource // nil unless the task is that of run_arms
}

// hasTable reports whether f.table is set.
func (f *tableFuture) hasTable() bool { return f.task.HasEnded() && f.table != nil }

// runTask ends task with the result of compute, and returns the table. If isReady or c.isBlocking, compute runs before
// runTask returns. Otherwise it runs in the background, and its error is attributed to the current call of the builtin name.
func (c *call) runTask(name string, future *tableFuture, isReady bool, compute func() (*table.Table, error)) (*tableValue, error) {
	computeSafely := func() (err error) {
		defer func() {
			if r := recover(); r != nil {
				err = fmt.Errorf("internal error: %v", r)
			}
		}()
		future.table, err = compute()
		return err
	}
	if isReady || c.isBlocking {
		err := computeSafely()
		if !errors.Is(err, dispatch.ErrDone) {
			future.task.End(nil)
			return &tableValue{table: future.table}, err
		}
		future.task.End(err)
		return &tableValue{future: future}, nil
	}
	locateError := interp.CaptureCall(c.thread)
	go func() {
		err := computeSafely()
		if err != nil {
			err = locateError(fmt.Errorf("%s: %w", name, err))
		}
		future.task.End(err)
	}()
	return &tableValue{future: future}, nil
}

// waitForTable sets t.table, or returns the error of the task that computes it.
func (t *tableValue) waitForTable() error {
	if t.table != nil {
		return nil
	}
	if err := t.future.task.Wait(); err != nil {
		return err
	}
	t.table = t.future.table
	return nil
}

// getTable is waitForTable for the methods of starlark.Value that cannot return an error. It panics with the error,
// which the interpreter recovers.
func (t *tableValue) getTable() *table.Table {
	if err := t.waitForTable(); err != nil {
		panic(err)
	}
	return t.table
}

// futureArg unpacks a table without waiting for it.
type futureArg struct{ *tableValue }

func (a *futureArg) Unpack(value starlark.Value) error {
	var ok bool
	if a.tableValue, ok = value.(*tableValue); !ok {
		return newTypeError(value, "table")
	}
	return nil
}
