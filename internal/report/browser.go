package report

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"

	"evalsh/internal/record"
	"evalsh/internal/table"
	"evalsh/internal/textfmt"
)

// The transcript browser's limits, which bound the report's size and load time.
const (
	maxBrowserRecords = 10_000
	maxBrowserBytes   = 12 << 20
	// readAheadFactor is the multiple of the mean byte budget per record that a record may retain until all sizes are
	// known.
	readAheadFactor = 8
)

// browser is the data of the transcript browser.
type browser struct {
	Entries []entry
	Note    string // describes any omitted records or text
}

// newBrowser returns the browser of sets, which are the records of s.
func newBrowser(ctx context.Context, s *Study, sets []*table.Table) (*browser, error) {
	if note := s.Transcripts.describeOmission(); note != "" && len(sets) > 0 {
		return &browser{Note: note}, nil
	}
	groupColumns, err := listGroupColumns(s.Items)
	if err != nil {
		return nil, err
	}
	judged, err := s.Transcripts.indexAnnotations()
	if err != nil {
		return nil, err
	}
	sizes := make([]int, len(sets))
	var total, includedCount int
	for k, t := range sets {
		sizes[k] = t.Len()
		total += t.Len()
	}
	quota := computeSizeLimit(sizes, maxBrowserRecords)
	parts := make([]*table.Table, len(sets))
	for k, t := range sets {
		if parts[k], err = takeFirstItems(ctx, t, quota); err != nil {
			return nil, err
		}
		includedCount += parts[k].Len()
	}
	b := &browser{Entries: make([]entry, includedCount)}
	start := 0
	for k, part := range parts {
		reader := entryReader{k + 1, readAheadFactor * maxBrowserBytes / max(includedCount, 1), part.FilterColumnNames(groupColumns...), judged}
		if err := reader.readEntries(ctx, part, b.Entries[start:]); err != nil {
			return nil, err
		}
		start += part.Len()
	}
	if includedCount < total {
		b.Note = fmt.Sprintf("This browser holds the first items only: %s of %s. The rest of the report counts them all. ", textfmt.FormatInteger(includedCount), textfmt.FormatCount(total, "record"))
	}
	b.truncateEntries()
	return b, nil
}

// truncateEntries truncates the longest entries until their total size is within maxBrowserBytes, and escapes all
// entries.
func (b *browser) truncateEntries() {
	sizes := make([]int, len(b.Entries))
	for i := range b.Entries {
		sizes[i] = b.Entries[i].computeSize()
	}
	maxBytes := computeSizeLimit(sizes, maxBrowserBytes)
	truncatedCount := 0
	for i := range b.Entries {
		e := &b.Entries[i]
		e.truncateMiddle(maxBytes)
		e.finalizeBlocks()
		if e.isTruncated() {
			truncatedCount++
		}
	}
	if truncatedCount > 0 {
		b.Note += "Text is left out where marked, and is not searched, in " + textfmt.FormatCount(truncatedCount, "long record") + "."
	}
}

// computeSizeLimit returns the largest per-element limit that keeps the sum of sizes within budget, or math.MaxInt if
// none is needed.
func computeSizeLimit(sizes []int, budget int) int {
	for i, size := range slices.Sorted(slices.Values(sizes)) {
		if sizeLimit := budget / (len(sizes) - i); size > sizeLimit {
			return sizeLimit
		}
		budget -= size
	}
	return math.MaxInt
}

// takeFirstItems returns at most limit records of t: the first items of every claim. It includes all records of an item
// or none, unless the first item alone exceeds limit.
func takeFirstItems(ctx context.Context, t *table.Table, limit int) (*table.Table, error) {
	if t.Len() <= limit || !t.HasColumn("item") {
		return t.TakeFirstRows(limit), nil
	}
	claimKey := t.FilterColumnNames(claimColumn)
	claims, err := t.GroupBy(ctx, claimKey)
	if err != nil {
		return nil, err
	}
	groups, err := t.GroupBy(ctx, append(claimKey, "item"))
	if err != nil {
		return nil, err
	}
	type item struct {
		indexInClaim int
		rows         []int
	}
	rows, starts := groups.ListMembers()
	items, itemCounts := make([]item, len(groups.FirstRows)), make([]int, len(claims.FirstRows))
	for k, first := range groups.FirstRows {
		items[k] = item{itemCounts[claims.IDs[first]], rows[starts[k]:starts[k+1]]}
		itemCounts[claims.IDs[first]]++
	}
	slices.SortStableFunc(items, func(a, b item) int { return cmp.Compare(a.indexInClaim, b.indexInClaim) })
	var selected []int
	for _, item := range items {
		if len(selected) > 0 && len(selected)+len(item.rows) > limit {
			break
		}
		selected = append(selected, item.rows...)
	}
	return t.TakeRows(slices.Sorted(slices.Values(selected[:min(limit, len(selected))]))), nil
}

// entryReader converts one set of records to entries.
type entryReader struct {
	set          int
	maxBytes     int // of text in an entry
	groupColumns []string
	judged       annotations
}

// readEntries sets entries[i] from row i of t.
func (reader entryReader) readEntries(ctx context.Context, t *table.Table, entries []entry) error {
	names := t.FilterColumnNames(
		claimColumn, "item", "model", "arm", "role", "status", "reason", "score", record.ScoreMaxColumn, "prompt", "output", "target",
		record.ExtractedColumn, record.CriteriaColumn, "transcript", "repeat", "stop_reason", "output_tokens", record.UnextractedColumn)
	names = slices.Compact(slices.Sorted(slices.Values(append(names, reader.groupColumns...))))
	return t.ScanChunks(ctx, names, func(chunk table.Chunk) error {
		for i := range chunk.Len {
			r := recordReader(func(name string) any {
				if k := slices.Index(names, name); k >= 0 {
					return chunk.Vectors[k].GetValue(i)
				}
				return nil
			})
			e := &entries[chunk.Start+i]
			*e = r.buildEntry(reader.set, reader.groupColumns, reader.judged)
			if e.Item == "" {
				e.Item = fmt.Sprintf("row %d", chunk.Start+i)
			}
			e.truncateMiddle(reader.maxBytes)
		}
		return nil
	})
}
