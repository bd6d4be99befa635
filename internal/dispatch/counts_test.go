package dispatch

import (
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"evalsh/internal/store"
)

func TestCallCounts_CountsEachCallOnce(t *testing.T) {
	var counts callCounts
	counts.allocateMap(0)
	addReplayed := func(key byte, day int) {
		counts.addReplayedCall(callAddress{key: store.Key{key}}, time.Date(2026, 12, day, 12, 0, 0, 0, time.UTC).UnixMicro())
	}
	var lines []string
	counts.addSentCall(callAddress{key: store.Key{1}})
	addReplayed(1, 31)
	lines = append(lines, counts.String())
	addReplayed(2, 24)
	addReplayed(2, 24)
	lines = append(lines, counts.String())
	addReplayed(3, 3)
	counts.addSentCall(callAddress{key: store.Key{3}})
	lines = append(lines, counts.String())
	expected := []string{
		"replayed 0 calls; sent 1",
		"replayed 1 call, recorded 2026-12-24; sent 1",
		"replayed 2 calls, recorded 2026-12-03 to 2026-12-24; sent 1",
	}
	if diff := cmp.Diff(expected, lines); diff != "" {
		t.Errorf("(-expected +got):\n%s", diff)
	}
}
