package traces

import (
	"cmp"
	"context"

	"evalsh/internal/table"
	"evalsh/internal/tablefile"
)

// maxBufferBytes is the estimated size at which buffered rows are written to the spool.
const maxBufferBytes = 4 << 20

// rowBuilder converts consecutive attempts to rows. Several builders may share a spool.
type rowBuilder struct {
	ctx           context.Context
	spool         *tablefile.Spool
	firstRowIndex int // the index of the builder's first row in the result

	identities  []rowIdentity
	buffer      []table.Dict
	bufferBytes int
}

// appendAttempt buffers a, whose status must be resolved, and flushes the buffer when it is full.
func (g *rowBuilder) appendAttempt(a *attempt, source string) error {
	g.identities = append(g.identities, newRowIdentity(a, source))
	row := a.ToRow()
	g.buffer = append(g.buffer, row)
	g.bufferBytes += table.EstimateValueSize(row)
	if g.bufferBytes < maxBufferBytes {
		return nil
	}
	return g.flushRows()
}

func (g *rowBuilder) flushRows() error {
	rows, err := table.FromRows(g.buffer)
	if err != nil || len(g.buffer) == 0 {
		return err
	}
	g.buffer = g.buffer[:0]
	g.bufferBytes = 0
	return cmp.Or(g.ctx.Err(), g.spool.AddRows(g.ctx, g.firstRowIndex+len(g.identities), rows))
}
