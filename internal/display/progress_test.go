package display

import (
	"strings"
	"testing"
	"testing/synctest"
	"time"
)

func TestProgress_LogsEachTenthOfOverlappingJobs(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var log strings.Builder
		progress := NewProgress(&log)
		progress.StartJob("calling", 200)
		progress.StartJob("calling", 300)
		for range 500 {
			time.Sleep(20 * time.Second)
			progress.FinishSequence(false)
		}
		lineCount := strings.Count(log.String(), "\n")
		if lineCount != 10 || !strings.HasPrefix(log.String(), "calling: 50 of 500, 0 failed, about 2h30m0s left") {
			t.Errorf("got %d lines, expected 10 from \"50 of 500\":\n%s", lineCount, &log)
		}
	})
}
