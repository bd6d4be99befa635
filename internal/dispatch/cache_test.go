package dispatch

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"evalsh/internal/model"
	"evalsh/internal/provider"
	"evalsh/internal/transcript"
)

// cachingVendor has a prompt cache with Anthropic's rules, at one token per byte. A call lasts one second.
type cachingVendor struct {
	failureCount     int  // of the first calls
	shouldAlwaysMiss bool // no entry is ever read

	mutex       sync.Mutex
	entries     map[string]bool
	breakpoints [][]int
}

func (v *cachingVendor) Call(_ context.Context, request *model.Request) (*model.Reply, error) {
	joinPrefix := func(messageCount int) (text string) {
		for _, m := range request.Messages[:messageCount] {
			text += m.Content
		}
		return text
	}
	var readTokens, markedTokens int64
	v.mutex.Lock()
	v.breakpoints = append(v.breakpoints, request.CacheBreakpoints)
	isFailure := len(v.breakpoints) <= v.failureCount
	for _, messageCount := range request.CacheBreakpoints {
		prefix := joinPrefix(messageCount)
		markedTokens = max(markedTokens, int64(len(prefix)))
		if v.entries[prefix] {
			readTokens = max(readTokens, int64(len(prefix)))
		}
	}
	v.mutex.Unlock()
	time.Sleep(time.Second)
	if isFailure {
		return nil, &model.Error{Kind: model.KindRetry, Status: 500, Message: "HTTP 500"}
	}
	v.mutex.Lock()
	defer v.mutex.Unlock()
	for _, messageCount := range request.CacheBreakpoints {
		v.entries[joinPrefix(messageCount)] = !v.shouldAlwaysMiss
	}
	usage := model.Usage{
		Input: new(int64(len(joinPrefix(len(request.Messages))))), Output: new(int64(1)),
		CacheRead: &readTokens, CacheWrite: new(markedTokens - readTokens),
	}
	return &model.Reply{Text: "a", Usage: usage}, nil
}

// runCacheFixture runs test on a model whose input costs $3 per million tokens, $0.30 if read and $3.75 if written.
func runCacheFixture(t *testing.T, vendor *cachingVendor, test func(f *fixture)) {
	vendor.entries = map[string]bool{}
	runFixture(t, nil, func(f *fixture) {
		f.model = model.Model{Vendor: model.Anthropic, Name: "claude-sonnet-4-5"}
		f.config.CapUSD = new(1000.0)
		f.config.Registry = provider.NewRegistry(
			func(name string) string { return map[string]string{"ANTHROPIC_API_KEY": "made-up"}[name] },
			map[string]provider.Driver{model.Anthropic: func(provider.Connection) (provider.Client, error) { return vendor, nil }})
		test(f)
	})
}

// newSystemCalls returns count calls, of which each groupSize consecutive ones share a system prompt of byteCount bytes.
func (f *fixture) newSystemCalls(count, groupSize, byteCount int) []Call {
	calls := f.newCalls(count)
	for i := range calls {
		system := transcript.WrapText(transcript.System, fmt.Sprintf("%0*d", byteCount, i/groupSize))
		calls[i].Request.Messages = append(system, calls[i].Request.Messages...)
	}
	return calls
}

func sumCacheSavings(answers []Answer) (usd float64) {
	for _, answer := range answers {
		usd += answer.Details.CacheSavingUSD
	}
	return usd
}

func TestRunJob_CachesPrefixOnlyWhereRepaid(t *testing.T) {
	tests := map[string]struct {
		callCount, groupSize, byteCount, failureCount int
		readCount, writeCount                         float64
	}{
		"one prefix":          {600, 600, 10_000, 0, 599, 1},
		"pairs":               {40, 2, 10_000, 0, 20, 20},
		"first calls fail":    {20, 20, 10_000, 2, 19, 1},
		"no shared prefix":    {20, 1, 10_000, 0, 0, 0},
		"prefix is too short": {20, 20, 1000, 0, 0, 0},
	}
	for name, test := range tests {
		t.Run(name, func(t *testing.T) {
			vendor := &cachingVendor{failureCount: test.failureCount}
			runCacheFixture(t, vendor, func(f *fixture) {
				calls := f.newSystemCalls(test.callCount, test.groupSize, test.byteCount)
				expectedUSD := (test.readCount*2.7 - test.writeCount*0.75) * float64(test.byteCount) / 1e6
				// The retry of a failed call does not wait for the fill, so it may write the cache instead of reading it.
				minUSD := expectedUSD - float64(test.failureCount*test.byteCount)*3.45/1e6
				for _, mode := range []string{"run", "replay"} {
					if usd := sumCacheSavings(f.runCalls(calls, Job{})); usd < minUSD-1e-9 || usd > expectedUSD+1e-9 {
						t.Errorf("%s: got a saving of $%v, expected $%v", mode, usd, expectedUSD)
					}
				}
				if count := len(vendor.breakpoints); count != test.callCount+test.failureCount {
					t.Errorf("got %d requests, expected %d", count, test.callCount+test.failureCount)
				}
			})
		})
	}
}

func TestRunJob_OverlapsFillsOfDifferentPrefixes(t *testing.T) {
	runCacheFixture(t, new(cachingVendor), func(f *fixture) {
		start := time.Now() // on the fake clock
		f.runCalls(f.newSystemCalls(100, 2, 10_000), Job{Concurrency: 100})
		if elapsed := time.Since(start); elapsed > 10*time.Second {
			t.Errorf("got %v for 50 pairs of one-second calls, expected at most 10s", elapsed)
		}
	})
}

func TestRunJob_StopsMarkingIfCacheMisses(t *testing.T) {
	vendor := &cachingVendor{shouldAlwaysMiss: true}
	runCacheFixture(t, vendor, func(f *fixture) {
		f.runCalls(f.newSystemCalls(100, 100, 10_000), Job{Concurrency: 1})
		// The first write, then the 15 misses whose surcharge exceeds the saving of priorReadCount hits.
		if index := slices.IndexFunc(vendor.breakpoints, func(b []int) bool { return b == nil }); index != 16 {
			t.Errorf("got %d marked requests, expected 16", index)
		}
	})
}

// growingSequence appends an answer and a long user message at each step.
type growingSequence struct {
	call      Call
	stepCount int
}

func (s *growingSequence) NextCall(previous *Answer) (Call, bool, error) {
	messages := slices.Clone(s.call.Request.Messages)
	if previous != nil {
		s.call.Step++
		messages = append(messages, previous.ToMessages()...)
	}
	s.call.Request.Messages = append(messages, transcript.Message{Role: transcript.User, Content: strings.Repeat("x", 5000)})
	s.call.IsLast = s.call.Step == s.stepCount-1
	return s.call, false, nil
}

func TestRunJob_CachesEarlierTurns(t *testing.T) {
	vendor := new(cachingVendor)
	runCacheFixture(t, vendor, func(f *fixture) {
		d := f.newDispatcher()
		_, err := d.RunJob(f.t.Context(), Job{SequenceCount: 1, NewSequence: func(int) (Sequence, error) { return &growingSequence{f.newCall("q"), 3}, nil }})
		f.checkError(err)
		f.checkError(d.Close())
		if diff := cmp.Diff([][]int{{2}, {2, 4}, {4}}, vendor.breakpoints); diff != "" {
			t.Errorf("diff (-expected +actual):\n%s", diff)
		}
	})
}
