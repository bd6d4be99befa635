package tablefile

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"slices"
	"time"

	"github.com/parquet-go/parquet-go/format"

	"evalsh/internal/table"
)

// secondsKey is the key of the metadata that lists, as JSON, the timestamp columns whose text has no fraction of a
// second. Parquet has no such unit, and a result must read back as it was computed.
const secondsKey = "evalsh.whole_second_columns"

// secondsLayout is the layout of a record's called_at.
const secondsLayout = "2006-01-02T15:04:05Z"

// writeTypedParquet is WriteParquet, except that a string column in which every value has secondsLayout is written as
// UTC timestamps.
func writeTypedParquet(ctx context.Context, w io.Writer, t *table.Table) error {
	var names []string
	for _, name := range t.GetColumnNames() {
		column, err := t.GetColumn(name)
		if err != nil {
			return err
		}
		if column.Type.Kind != table.String || column.Type.Logical != "" {
			continue
		}
		timestamps, err := convertToTimestamps(column, t.CountChunks())
		if errors.Is(err, errNotTimestamp) {
			continue
		} else if err != nil {
			return err
		}
		names = append(names, name)
		t, err = t.WithColumn(name, timestamps)
		if err != nil {
			return err
		}
	}
	if names == nil {
		return WriteParquet(ctx, w, t, nil)
	}
	list, _ := json.Marshal(names) // strings always marshal
	return WriteParquet(ctx, w, t, map[string]string{secondsKey: string(list)})
}

var errNotTimestamp = errors.New("got a value that is not a timestamp, expected only timestamps in the column")

func getMillisecondsType() table.Type {
	return newStringType(formatTimeTypeName("timestamp", format.TimeUnit{Value: &format.MilliSeconds{}}, true))
}

// convertToTimestamps returns column as timestamps in milliseconds. It returns errNotTimestamp at the first value that
// does not have secondsLayout, or if every value is None.
func convertToTimestamps(column *table.Column, chunkCount int) (*table.Column, error) {
	chunks := make([]*table.Vector, chunkCount)
	hasValues := false
	for i := range chunks {
		texts, err := column.LoadChunk(i)
		if err != nil {
			return nil, err
		}
		chunks[i], err = convertValues(texts, table.String, func(value any) (any, error) {
			text := value.(string)
			if len(text) != len(secondsLayout) {
				return nil, errNotTimestamp
			}
			if parsed, err := time.Parse(secondsLayout, text); err != nil || parsed.Format(secondsLayout) != text {
				return nil, errNotTimestamp
			}
			hasValues = true
			return text[:len(text)-1] + ".000Z", nil
		})
		if err != nil {
			return nil, err
		}
	}
	if !hasValues {
		return nil, errNotTimestamp
	}
	return table.FromVectors(getMillisecondsType(), chunks), nil
}

// restoreSeconds makes n decode to the text that writeTypedParquet converted, if metadata lists it. Another program
// may have rewritten the values and retained the metadata, so a fraction of a second is preserved.
func restoreSeconds(n *schemaNode, metadata map[string]string) {
	var names []string
	if n.Type.Logical != getMillisecondsType().Logical || json.Unmarshal([]byte(metadata[secondsKey]), &names) != nil || !slices.Contains(names, n.Name) {
		return
	}
	n.Type = newStringType("")
	n.logicalType = newTimeConverter("2006-01-02T15:04:05.999Z", time.UnixMilli, time.Time.UnixMilli)
}
