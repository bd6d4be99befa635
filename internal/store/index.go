package store

import (
	"cmp"
	"iter"
	"slices"
)

// IndexEntry is the part of an Entry that is in memory, with the location of the rest.
type IndexEntry struct {
	Key                          Key
	ID, Time                     int64
	Kind, Endpoint, Shard, Batch string
	ChargeUSD                    float64

	file      *storeFile
	row       int
	nextIndex *IndexEntry // with the same key
}

func newIndexEntry(e *Entry, f *storeFile, row int) (IndexEntry, error) {
	key, err := ParseKey(e.Key)
	return IndexEntry{
		Key: key, ID: e.ID, Time: e.Time, Kind: e.Kind, Endpoint: e.Endpoint, Shard: e.Shard, Batch: e.Batch,
		ChargeUSD: e.ChargeUSD, file: f, row: row,
	}, err
}

// addIndexEntry indexes one entry per attempt, however many files contain it. A reservation is replaced by the entry that
// commits it.
func (s *Store) addIndexEntry(indexEntry *IndexEntry) {
	for old := range s.ListAttempts(indexEntry.Key) {
		if old.ID != indexEntry.ID {
			continue
		}
		if old.Kind == KindReserve {
			indexEntry.nextIndex = old.nextIndex
			*old = *indexEntry
		}
		return
	}
	indexEntry.nextIndex = s.indexByKey[indexEntry.Key]
	s.indexByKey[indexEntry.Key] = indexEntry
	s.indexEntries = append(s.indexEntries, indexEntry)
}

// ListEntries yields the index entry of every attempt in the store.
func (s *Store) ListEntries() iter.Seq[*IndexEntry] { return slices.Values(s.indexEntries) }

// ListAttempts yields the index entry of every attempt of the call with key.
func (s *Store) ListAttempts(key Key) iter.Seq[*IndexEntry] {
	return func(yield func(*IndexEntry) bool) {
		for indexEntry := s.indexByKey[key]; indexEntry != nil && yield(indexEntry); indexEntry = indexEntry.nextIndex {
		}
	}
}

// FindOutcome returns the earliest answer to key at endpoint, else its latest failure, else nil. If endpoint has
// neither and allowsOtherEndpoint is true, it returns the outcome at any other endpoint.
func (s *Store) FindOutcome(key Key, endpoint string, allowsOtherEndpoint bool) *IndexEntry {
	var atEndpoint, atOtherEndpoint *IndexEntry
	for indexEntry := range s.ListAttempts(key) {
		switch {
		case indexEntry.Kind != KindAnswer && indexEntry.Kind != KindFailure:
		case indexEntry.Endpoint == endpoint:
			atEndpoint = selectOutcome(atEndpoint, indexEntry)
		case allowsOtherEndpoint:
			atOtherEndpoint = selectOutcome(atOtherEndpoint, indexEntry)
		}
	}
	return cmp.Or(atEndpoint, atOtherEndpoint)
}

// selectOutcome returns the earlier of a and b if that is an answer, and otherwise the later. a may be nil.
func selectOutcome(a, b *IndexEntry) *IndexEntry {
	if a == nil {
		return b
	}
	earlier, later := a, b
	if cmp.Or(cmp.Compare(a.Time, b.Time), cmp.Compare(a.ID, b.ID)) > 0 {
		earlier, later = b, a
	}
	if earlier.Kind == KindAnswer {
		return earlier
	}
	return later
}
