package store

import (
	"errors"
	"testing"
	"testing/synctest"
	"time"

	"github.com/google/go-cmp/cmp"
)

func TestSealPeriodically_SealsIdleJournalAndKeepsOneEntryPerAttempt(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		directory := t.TempDir()
		s := New(directory)
		writer, err := s.OpenWriter(t.Context(), "", func() {})
		if err != nil {
			t.Fatal(err)
		}
		writer.SealPeriodically(time.Minute)
		key := Key{1}.String()
		reserveErr := writer.AppendEntries(false, &Entry{Kind: KindReserve, Key: key, ID: 1, ChargeUSD: 2})
		time.Sleep(210 * time.Second)
		sealed, listErr := ListSealedFiles(directory)
		answerErr := writer.AppendEntries(true, &Entry{Kind: KindAnswer, Key: key, ID: 1, ChargeUSD: 1})
		if err := errors.Join(reserveErr, listErr, answerErr, writer.Close(), s.RefreshIndex(t.Context())); err != nil || len(sealed) != 1 {
			t.Fatalf("got %v and the sealed files %v before Close, expected one file", err, sealed)
		}
		var charges []float64
		for entry := range s.ListEntries() {
			charges = append(charges, entry.ChargeUSD)
		}
		if diff := cmp.Diff([]float64{1}, charges); diff != "" {
			t.Errorf("result (-expected +actual):\n%s", diff)
		}
	})
}
