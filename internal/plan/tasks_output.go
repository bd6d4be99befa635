package plan

import (
	"fmt"
	"io"
	"slices"

	"evalsh/internal/textfmt"
)

// pendingWrite is output that waits for earlier tasks.
type pendingWrite struct {
	target io.Writer
	data   []byte
}

// orderedWriter delays each write to target until the tasks that precede it have succeeded.
type orderedWriter struct {
	queue  *TaskQueue
	task   *Task // nil for the interpreter, which follows every task
	target io.Writer
}

func (w orderedWriter) Write(data []byte) (count int, err error) {
	q := w.queue
	q.mutex.Lock()
	defer q.mutex.Unlock()
	switch {
	case q.err != nil:
	case w.task == nil && len(q.openTasks) > 0:
		last := q.openTasks[len(q.openTasks)-1]
		last.deferredWrites = append(last.deferredWrites, pendingWrite{w.target, slices.Clone(data)})
	case w.task != nil && q.openTasks[0] != w.task:
		w.task.taskWrites = append(w.task.taskWrites, pendingWrite{w.target, slices.Clone(data)})
	default:
		return q.progress.WriteAboveBar(w.target, data)
	}
	return len(data), nil
}

// Fd returns the file descriptor of the target, or an invalid one, so that output is formatted for a terminal.
func (w orderedWriter) Fd() uintptr {
	if file, ok := w.target.(interface{ Fd() uintptr }); ok {
		return file.Fd()
	}
	return ^uintptr(0)
}

// flushWrites performs writes unless a task has failed, and clears them. The caller has locked q.mutex.
func (q *TaskQueue) flushWrites(writes *[]pendingWrite) {
	for _, write := range *writes {
		if q.err == nil {
			_, q.err = q.progress.WriteAboveBar(write.target, write.data)
		}
	}
	*writes = nil
}

// BindWriter returns a writer to the target of w whose output has the position of t. It is valid until t ends.
func (t *Task) BindWriter(w io.Writer) io.Writer {
	if ordered, ok := w.(orderedWriter); ok {
		w = ordered.target
	}
	return orderedWriter{queue: t.queue, task: t, target: w}
}

// ReportMessage writes line to standard error at the position of t, with its control characters escaped.
func (t *Task) ReportMessage(line string) {
	fmt.Fprintln(t.BindWriter(t.queue.stderr), textfmt.EscapeControl(line))
}
