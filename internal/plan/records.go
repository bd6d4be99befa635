package plan

import (
	"context"
	"slices"

	"evalsh/internal/table"
)

// trackedTable is a table of records for the report.
type trackedTable struct {
	records   *table.Table
	isDerived bool    // computed from a filtered or stacked table, so an earlier table may contain its attempts
	callIDs   []int64 // by row, for a table that run_arms returned
	isLoaded  bool    // read from files, which another table may have been read from too
	isAmended bool    // a builtin replaced records with a later version
}

// TrackLoadedRecords adds records that were read from log files to the report. An attempt that several tables contain
// is counted once.
func (r *Results) TrackLoadedRecords(records *table.Table) {
	r.env.tasks.deferAction(func() { r.records = append(r.records, trackedTable{records: records, isLoaded: true}) })
}

// TrackRecords adds records to the report. from is the table from which records was computed, or nil if they are
// new. If from is tracked, records replaces it.
func (r *Results) TrackRecords(from, records *table.Table) {
	r.TrackDeferredRecords(func() (*table.Table, *table.Table, []int64) { return from, records, nil })
}

// TrackDeferredRecords is TrackRecords for the results of getTables, which is called once the tasks so far have ended.
// It ignores nil records. callIDs, if not nil, identifies the recorded call of each row, so that a call that several
// tables replay is counted once.
func (r *Results) TrackDeferredRecords(getTables func() (from, records *table.Table, callIDs []int64)) {
	r.env.tasks.deferAction(func() {
		from, records, callIDs := getTables()
		if records == nil {
			return
		}
		if i := slices.IndexFunc(r.records, func(t trackedTable) bool { return t.records == from }); i >= 0 {
			r.records[i].records = records
			r.records[i].isAmended = true
		} else {
			r.records = append(r.records, trackedTable{records: records, isDerived: from != nil, callIDs: callIDs})
		}
	})
}

// TrackPairs adds the pairwise judgments that getPairs returns to the report's transcripts. It calls getPairs once the
// tasks so far have ended, and ignores nil.
func (r *Results) TrackPairs(getPairs func() *table.Table) {
	r.env.tasks.deferAction(func() {
		if pairs := getPairs(); pairs != nil {
			r.Transcripts.Pairs = append(r.Transcripts.Pairs, pairs)
		}
	})
}

// attemptKeys are the column sets that identify an attempt across tables, in order of preference: unmodified,
// with its arm or model renamed, and with most columns dropped.
var attemptKeys = [][]string{
	{"item", "repeat", "called_at", "latency_ms", "source", "arm", "model"},
	{"item", "repeat", "called_at", "latency_ms", "source"},
	{"item", "arm", "model", "output"},
}

// selectLatestRecords returns the rows of tables with each attempt once, in its latest version.
func selectLatestRecords(ctx context.Context, tables []trackedTable) ([]*table.Table, error) {
	tables, err := identifyLoadedAttempts(ctx, tables)
	if err != nil {
		return nil, err
	}
	attempts := listAttempts(tables)
	for _, keys := range attemptKeys {
		if !slices.ContainsFunc(attempts, func(a attempt) bool { return a.isUnmatched }) {
			break
		}
		groups, err := groupAttempts(ctx, tables, keys)
		if err != nil {
			return nil, err
		}
		replaceEarlierAttempts(attempts, groups)
	}
	var latest []*table.Table
	for _, tracked := range tables {
		var rows []int
		for row, a := range attempts[:tracked.records.Len()] {
			if !a.isReplaced {
				rows = append(rows, row)
			}
		}
		attempts = attempts[tracked.records.Len():]
		if len(rows) == tracked.records.Len() {
			latest = append(latest, tracked.records)
		} else if rows != nil {
			latest = append(latest, tracked.records.TakeRows(rows))
		}
	}
	return latest, nil
}

// loadedKeys identify an attempt in a log file. They omit repeat, which depends on the other files of a load.
var loadedKeys = []string{"source", "item", "arm", "model", "called_at", "latency_ms", "output"}

// identifyLoadedAttempts returns tables with callIDs for the loaded ones, if there are several. The ids are negative,
// unlike those of recorded calls.
func identifyLoadedAttempts(ctx context.Context, tables []trackedTable) ([]trackedTable, error) {
	loaded := slices.DeleteFunc(slices.Clone(tables), func(t trackedTable) bool { return !t.isLoaded })
	if len(loaded) < 2 {
		return tables, nil
	}
	groups, err := groupAttempts(ctx, loaded, loadedKeys)
	if err != nil {
		return nil, err
	}
	tables = slices.Clone(tables)
	groupIDs := groups.IDs
	for i, tracked := range tables {
		if !tracked.isLoaded {
			continue
		}
		occurrences := make([]int64, len(groups.FirstRows)) // equal rows of one table are different attempts
		tables[i].callIDs = make([]int64, tracked.records.Len())
		for row, group := range groupIDs[:tracked.records.Len()] {
			occurrences[group]++
			tables[i].callIDs[row] = -(int64(group)<<32 | occurrences[group])
		}
		groupIDs = groupIDs[tracked.records.Len():]
	}
	return tables, nil
}

// attempt is a row of a tracked table.
type attempt struct {
	tableIndex  int32
	isUnmatched bool // it may be a later version of a row that has not been matched yet
	isReplaced  bool // another row supersedes it
}

// listAttempts returns the rows of tables in order. A row whose call is in an earlier table is a later version of
// that attempt if its table was amended, and is otherwise dropped.
func listAttempts(tables []trackedTable) []attempt {
	var attempts []attempt
	seen := map[int64]bool{}
	for tableIndex, tracked := range tables {
		for row := range tracked.records.Len() {
			a := attempt{tableIndex: int32(tableIndex), isUnmatched: tracked.isDerived && tableIndex > 0}
			if len(tracked.callIDs) == tracked.records.Len() && len(tables) > 1 {
				isRepeat := seen[tracked.callIDs[row]]
				seen[tracked.callIDs[row]] = true
				a.isUnmatched = isRepeat && tracked.isAmended
				a.isReplaced = isRepeat && !tracked.isAmended
			}
			attempts = append(attempts, a)
		}
	}
	return attempts
}

// groupAttempts groups the concatenated rows of tables by those of keys that are columns.
func groupAttempts(ctx context.Context, tables []trackedTable, keys []string) (*table.Groups, error) {
	parts := make([]*table.Table, len(tables))
	for tableIndex, tracked := range tables {
		// The constant column preserves the row count of a table that has no key column.
		marked, err := tracked.records.WithConstant("tracked", true)
		if err != nil {
			return nil, err
		}
		parts[tableIndex], err = marked.SelectColumns(append([]string{"tracked"}, tracked.records.FilterColumnNames(keys...)...)...)
		if err != nil {
			return nil, err
		}
	}
	all, err := table.ConcatTables(ctx, parts...)
	if err != nil {
		return nil, err
	}
	return all.GroupBy(ctx, all.FilterColumnNames(keys...))
}

// replaceEarlierAttempts matches each unmatched attempt with the latest unreplaced attempt of its group in an
// earlier table, and marks that one as replaced.
func replaceEarlierAttempts(attempts []attempt, groups *table.Groups) {
	rows, starts := groups.ListMembers()
	var candidates []int
	for group := range groups.FirstRows {
		members := rows[starts[group]:starts[group+1]]
		nextIndex := 0 // of the first member not yet considered as a candidate
		candidates = candidates[:0]
		for _, row := range members {
			for ; attempts[members[nextIndex]].tableIndex < attempts[row].tableIndex; nextIndex++ {
				if !attempts[members[nextIndex]].isReplaced {
					candidates = append(candidates, members[nextIndex])
				}
			}
			if last := len(candidates) - 1; attempts[row].isUnmatched && last >= 0 {
				attempts[row].isUnmatched = false
				attempts[candidates[last]].isReplaced = true
				candidates = candidates[:last]
			}
		}
	}
}
