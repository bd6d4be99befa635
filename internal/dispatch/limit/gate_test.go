package limit

import (
	"math"
	"math/rand/v2"
	"sync"
	"testing"
	"testing/synctest"
	"time"
)

// measurePeakConcurrency sends requestCount requests through gate, and returns the most that were in flight.
// getLatency receives the number in flight.
func measurePeakConcurrency(t *testing.T, gate *Gate, requestCount int, getLatency func(inFlight int) time.Duration) (peak int) {
	var requests sync.WaitGroup
	for range requestCount {
		permit, err := gate.AcquirePermit(t.Context(), PriorityNew)
		if err != nil {
			t.Fatal(err)
		}
		permit.StartRequest(time.Hour, func(error) {})
		peak = max(peak, permit.concurrency)
		latency := getLatency(permit.concurrency)
		requests.Go(func() {
			time.Sleep(latency)
			permit.FinishRequest(Result{Kind: ResultAnswered})
			permit.ReleasePermit()
		})
	}
	requests.Wait()
	return peak
}

func TestGate_RaisesLimitUnlessLoopbackServerQueues(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	getConstant := func(inFlight int) time.Duration { return time.Second + time.Duration(inFlight) } // no two end concurrently
	for _, c := range []struct {
		name                   string
		capacity, requestCount int
		getLatency             func(inFlight int) time.Duration
		minPeak, maxPeak       int
	}{
		{"constant latency", 0, 8 + 32 + 128, getConstant, 128, 128},
		{"rate-limit headers", 200, 200, getConstant, 200, 200},
		{"log-normal latency", 0, 1000, func(int) time.Duration { return time.Duration(3e8 * math.Exp(0.8*random.NormFloat64())) }, 256, 256},
		{"four server slots", 0, 1000, func(inFlight int) time.Duration { return time.Duration((inFlight+3)/4) * time.Second }, 8, 96},
	} {
		t.Run(c.name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				gate := NewGate(256, true)
				defer gate.AddJob(0)()
				gate.ReportCapacity(c.capacity)
				peak := measurePeakConcurrency(t, gate, c.requestCount, c.getLatency)
				if peak < c.minPeak || peak > c.maxPeak {
					t.Errorf("got a peak of %d requests, expected %d to %d", peak, c.minPeak, c.maxPeak)
				}
			})
		})
	}
}
