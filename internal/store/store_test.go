package store

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"sync"
	"testing"

	"pgregory.net/rapid"

	_ "evalsh/internal/seeded"
)

func checkError(t rapid.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func newKey(n int) Key { return Key{byte(n), byte(n >> 8)} }

func newAnswer(n int, output string) *Entry {
	return &Entry{Kind: KindAnswer, Key: newKey(n).String(), ID: int64(n), Time: int64(n), Output: output}
}

func openWriter(t rapid.TB, dir, shard string) *Writer {
	w, err := New(dir).OpenWriter(context.Background(), shard, func() {})
	checkError(t, err)
	return w
}

// writeAndCrash writes entries and leaves their journal unsealed, as a killed process does.
func writeAndCrash(t rapid.TB, dir string, entries ...*Entry) (journal string) {
	w := openWriter(t, dir, "")
	checkError(t, w.AppendEntries(false, entries...))
	checkError(t, w.journal.Close())
	w.releaseLocks()
	return w.journal.Name()
}

func writeAndSeal(t rapid.TB, dir string, entries ...*Entry) {
	w := openWriter(t, dir, "")
	checkError(t, errors.Join(w.AppendEntries(true, entries...), w.Close()))
}

func openStore(t rapid.TB, dir string) *Store {
	s := New(dir)
	checkError(t, s.RefreshIndex(context.Background()))
	return s
}

// readOutputs returns the answers to the first n keys, with "-" for none.
func readOutputs(t rapid.TB, s *Store, n int) []string {
	texts := slices.Repeat([]string{"-"}, n)
	var indexEntries []*IndexEntry
	for i := n - 1; i >= 0; i-- {
		if indexEntry := s.FindOutcome(newKey(i), "", false); indexEntry != nil {
			indexEntries = append(indexEntries, indexEntry)
		}
	}
	checkError(t, FetchEntries(context.Background(), indexEntries, func(i int, e *Entry) error {
		texts[int(indexEntries[i].Key[0])+int(indexEntries[i].Key[1])<<8] = e.Output + e.Error
		return nil
	}))
	return texts
}

func expectOutputs(t rapid.TB, dir string, expected ...string) {
	t.Helper()
	if got := readOutputs(t, openStore(t, dir), len(expected)); !slices.Equal(got, expected) {
		t.Fatalf("got %q, expected %q", got, expected)
	}
}

func sumCharges(s *Store) (usd float64) {
	for indexEntry := range s.ListEntries() {
		usd += indexEntry.ChargeUSD
	}
	return usd
}

func TestFetchEntries_ReturnsSealedRepliesUnchanged(t *testing.T) {
	rapid.Check(t, func(r *rapid.T) {
		count, measurement := rapid.Ptr(rapid.Int64Range(0, 3), true), rapid.Ptr(rapid.Float64Range(0, 1), true)
		reply := Entry{
			Time: rapid.Int64Min(0).Draw(r, "time"), Output: rapid.String().Draw(r, "output"), Reasoning: rapid.String().Draw(r, "reasoning"),
			Error: rapid.String().Draw(r, "error"), StopReason: "stop", ModelVersion: "v", Details: "{}", Agent: "{}",
			InputTokens: count.Draw(r, "input"), OutputTokens: count.Draw(r, "out"), ReasoningTokens: count.Draw(r, "thought"),
			LatencyMS: measurement.Draw(r, "latency"), CostUSD: measurement.Draw(r, "cost"),
		}
		entry, dir := reply, t.TempDir()
		entry.Kind, entry.Key = KindAnswer, newKey(0).String()
		writeAndSeal(r, dir, newAnswer(1, "before"), &entry)
		checkError(r, FetchEntries(t.Context(), []*IndexEntry{openStore(r, dir).FindOutcome(newKey(0), "", false)}, func(_ int, e *Entry) error {
			if !reflect.DeepEqual(*e, reply) {
				return fmt.Errorf("got %+v, expected %+v", *e, reply)
			}
			return nil
		}))
	})
}

func TestRefreshIndex_ReadsCompleteLinesOfTruncatedJournal(t *testing.T) {
	dir := t.TempDir()
	journal := writeAndCrash(t, dir, newAnswer(0, "a"), newAnswer(1, "b"))
	complete, err := os.ReadFile(journal)
	checkError(t, err)
	firstLine := strings.Index(string(complete), "\n")
	for size := range len(complete) - 1 {
		checkError(t, os.WriteFile(journal, complete[:size], 0o666))
		if size < firstLine {
			expectOutputs(t, dir, "-", "-")
		} else {
			expectOutputs(t, dir, "a", "-")
		}
	}
	writeAndSeal(t, dir, newAnswer(1, "again"))
	expectOutputs(t, dir, "a", "again")
	if openStore(t, dir).HasJournal() {
		t.Error("HasJournal after the next writer: got true, expected false")
	}
}

func TestOpenWriter_SealsJournalIdempotently(t *testing.T) {
	dir, paid := t.TempDir(), newAnswer(0, "a")
	paid.ChargeUSD = 0.25
	journal := writeAndCrash(t, dir, &Entry{Kind: KindReserve, Key: paid.Key, ChargeUSD: 1}, paid, &Entry{Kind: KindReserve, Key: newKey(1).String(), ChargeUSD: 2})
	lines, err := os.ReadFile(journal)
	checkError(t, err)
	for range 2 {
		checkError(t, openWriter(t, dir, "").Close())
		checkError(t, os.WriteFile(journal, lines, 0o666))
		if sealed, _ := ListSealedFiles(dir); len(sealed) != 1 || sumCharges(openStore(t, dir)) != 2.25 {
			t.Fatalf("got files %v charged %v, expected one and 2.25", sealed, sumCharges(openStore(t, dir)))
		}
	}
}

func TestFindOutcome_SelectsEarliestAnswerInAnyFileOrder(t *testing.T) {
	rapid.Check(t, func(r *rapid.T) {
		kinds := rapid.SliceOfN(rapid.SampledFrom([]string{KindAnswer, KindFailure, KindRetry, KindReserve}), 1, 5).Draw(r, "kinds")
		expected, answered, dir := "-", false, t.TempDir()
		var entries []*Entry
		for i, kind := range kinds {
			entries = append(entries, &Entry{Kind: kind, Key: newKey(0).String(), ID: int64(9 - i), Time: int64(i), Output: fmt.Sprint(i)})
			if !answered && (kind == KindAnswer || kind == KindFailure) {
				expected, answered = fmt.Sprint(i), kind == KindAnswer
			}
		}
		for i, e := range rapid.Permutation(entries).Draw(r, "order") {
			lines, err := encodeLines([]*Entry{e})
			checkError(r, errors.Join(err, os.MkdirAll(dir+"/calls", 0o777), os.WriteFile(fmt.Sprintf("%s/calls/journal-%d.jsonl", dir, i), lines, 0o666)))
		}
		expectOutputs(r, dir, expected)
	})
}

func TestAppend_SealsFullJournal(t *testing.T) {
	dir := t.TempDir()
	w, expected := openWriter(t, dir, ""), make([]string, 600)
	var writers sync.WaitGroup
	for k := range 4 {
		writers.Go(func() {
			for i := k; i < len(expected); i += 4 {
				expected[i] = strings.Repeat(fmt.Sprintf("%4d", i), maxJournalBytes/2000)
				if err := w.AppendEntries(i%50 == 0, newAnswer(i, expected[i])); err != nil {
					t.Error(err)
				}
			}
		})
	}
	writers.Wait()
	checkError(t, w.Close())
	if sealed, _ := ListSealedFiles(dir); len(sealed) != 2 || !slices.Equal(readOutputs(t, openStore(t, dir), len(expected)), expected) {
		t.Errorf("got %d sealed files, expected 2 with unchanged outputs", len(sealed))
	}
}

func TestRefreshIndex_RejectsModifiedFile(t *testing.T) {
	dir := t.TempDir()
	writeAndSeal(t, dir, newAnswer(0, "a"))
	sealed, err := ListSealedFiles(dir)
	checkError(t, err)
	path := filepath.Join(dir, sealed[0])
	data, err := os.ReadFile(path)
	data[len(data)/2] ^= 1
	checkError(t, errors.Join(err, os.WriteFile(path, data, 0o666)))
	if err := New(dir).RefreshIndex(t.Context()); err == nil || !strings.Contains(err.Error(), path+" has changed") {
		t.Errorf("got %v, expected an error that names the changed file", err)
	}
}

func TestOpenWriter_RejectsNewerFormat(t *testing.T) {
	dir := t.TempDir()
	journal := writeAndCrash(t, dir, newAnswer(0, "a"))
	checkError(t, os.WriteFile(journal, []byte(`{"v":2,"key":[1]}`+"\n"), 0o666))
	_, openErr := New(dir).OpenWriter(t.Context(), "", func() {})
	for _, err := range []error{New(dir).RefreshIndex(t.Context()), openErr} {
		if err == nil || !strings.Contains(err.Error(), "use a newer evalsh") {
			t.Errorf("got %v, expected a format version error", err)
		}
	}
	_, err := os.Stat(journal)
	checkError(t, err)
}

func TestOpenWriter_AllowsOnlyDifferentShardsConcurrently(t *testing.T) {
	dir := t.TempDir()
	first, second := openWriter(t, dir, "0/2"), openWriter(t, dir, "1/2")
	checkError(t, errors.Join(first.AppendEntries(false, newAnswer(0, "a")), second.AppendEntries(false, newAnswer(1, "b")), second.Close()))
	checkError(t, openWriter(t, dir, "1/2").Close())
	for _, shard := range []string{"", "0/2"} {
		ctx, cancel := context.WithCancel(t.Context())
		if _, err := New(dir).OpenWriter(ctx, shard, cancel); !errors.Is(err, context.Canceled) {
			t.Errorf("OpenWriter for shard %q: got %v, expected context.Canceled", shard, err)
		}
	}
	reader := openStore(t, dir)
	checkError(t, errors.Join(first.AppendEntries(false, newAnswer(2, "c")), first.Close(), reader.RefreshIndex(t.Context())))
	if got := readOutputs(t, reader, 3); !slices.Equal(got, []string{"a", "b", "c"}) {
		t.Errorf("got %q, expected a, b and c", got)
	}
}
