package dispatch

import (
	"errors"
	"fmt"
	"io/fs"
	"math"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"evalsh/internal/model"
	"evalsh/internal/provider"
	"evalsh/internal/record"
	"evalsh/internal/store"
	"evalsh/internal/transcript"
)

// fixture is a vendor and a store, which any number of dispatchers use sequentially.
type fixture struct {
	t      *testing.T
	vendor *fakeVendor
	config Config
	model  model.Model
	log    logReporter
}

// logReporter is a Reporter that accumulates messages.
type logReporter struct {
	discardReporter
	mutex sync.Mutex
	text  string
}

func (l *logReporter) ReportMessage(line string) {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	l.text += line + "\n"
}

// runFixture runs test on a fake clock.
func runFixture(t *testing.T, handler handler, test func(f *fixture)) {
	// Two collections empty the sync.Pool of zstd coders, whose channels must not be used in a second bubble.
	runtime.GC()
	runtime.GC()
	synctest.Test(t, func(t *testing.T) {
		vendor := &fakeVendor{handler: handler, results: map[string][]provider.BatchResult{}}
		f := &fixture{t: t, vendor: vendor, model: model.Model{Vendor: "openai", Name: "mock"}}
		f.config = Config{Store: t.TempDir(), Registry: newRegistry(model.OpenAI, vendor), Reporter: &f.log}
		test(f)
	})
}

// setCap sets the cap, and a price of one cent per output token. A call then has a maximum cost of $0.30, and costs
// $0.05 by default.
func (f *fixture) setCap(capUSD float64) {
	f.model.Price = &model.Price{Output: 10_000}
	f.config.CapUSD = &capUSD
}

func (f *fixture) newCall(item string) Call {
	return Call{Item: item, Arm: "control", Role: record.RoleArm, Request: model.Request{
		Model: f.model, Settings: model.Settings{MaxTokens: new(int64(30))},
		Messages: []transcript.Message{{Role: transcript.User, Content: item}},
	}}
}

// newCalls returns the calls for the items q0, q1 and so on.
func (f *fixture) newCalls(count int) (calls []Call) {
	for i := range count {
		calls = append(calls, f.newCall(fmt.Sprint("q", i)))
	}
	return calls
}

func (f *fixture) newDispatcher() *Dispatcher {
	time.Sleep(time.Second) // so that it starts after the recorded entries
	return New(f.config)
}

func newJob(calls []Call, job Job) Job {
	job.SequenceCount = len(calls)
	job.NewSequence = func(index int) (Sequence, error) { return &calls[index], nil }
	return job
}

func (f *fixture) checkError(err error) {
	f.t.Helper()
	if err != nil {
		f.t.Fatal(err)
	}
}

// tryCalls runs calls on a new dispatcher.
func (f *fixture) tryCalls(calls []Call, job Job) ([]Answer, error) {
	d := f.newDispatcher()
	answers, err := d.RunCalls(f.t.Context(), job, calls)
	return answers, errors.Join(err, d.Close())
}

func (f *fixture) runCalls(calls []Call, job Job) []Answer {
	f.t.Helper()
	answers, err := f.tryCalls(calls, job)
	f.checkError(err)
	return answers
}

// expectError checks that calls fail with an error that wraps target and contains substring. A nil target matches any
// error but ErrUnfinished.
func (f *fixture) expectError(calls []Call, job Job, target error, substring string) {
	f.t.Helper()
	_, err := f.tryCalls(calls, job)
	isMatch := errors.Is(err, target)
	if target == nil {
		isMatch = err != nil && !errors.Is(err, ErrUnfinished)
	}
	if !isMatch || !strings.Contains(err.Error(), substring) {
		f.t.Fatalf("got error %v, expected %v with %q", err, target, substring)
	}
}

func (f *fixture) expectRequestCount(expected int) {
	f.t.Helper()
	if count := len(f.vendor.requests); count != expected {
		f.t.Fatalf("got %d requests, expected %d", count, expected)
	}
}

// expectTexts compares the comma-separated texts of answers with expected. A failure reads FAILED.
func (f *fixture) expectTexts(answers []Answer, expected string) {
	f.t.Helper()
	var texts []string
	for _, answer := range answers {
		if answer.Failure != "" {
			answer.Text = "FAILED"
		}
		texts = append(texts, answer.Text)
	}
	if joined := strings.Join(texts, ","); joined != expected {
		f.t.Fatalf("got answers %s, expected %s", joined, expected)
	}
}

func (f *fixture) expectNoFailure(answers []Answer) {
	f.t.Helper()
	for i, answer := range answers {
		if answer.Failure != "" {
			f.t.Fatalf("call %d: got failure %q, expected none", i, answer.Failure)
		}
	}
}

func (f *fixture) expectMessage(substring string) {
	f.t.Helper()
	if !strings.Contains(f.log.text, substring) {
		f.t.Fatalf("got messages %q, expected %q", f.log.text, substring)
	}
}

// writeEntries adds entries to the store, as an earlier process would have.
func (f *fixture) writeEntries(entries ...*store.Entry) {
	writer, err := store.New(f.config.Store).OpenWriter(f.t.Context(), "", func() {})
	f.checkError(err)
	f.checkError(errors.Join(writer.AppendEntries(false, entries...), writer.Close()))
}

// readTotalCharge returns the sum of the charges on disk.
func (f *fixture) readTotalCharge() float64 {
	d := New(f.config)
	f.checkError(d.refreshIndex(f.t.Context()))
	return d.GetSummary().TotalUSD
}

func (f *fixture) expectCharge(expectedUSD float64) {
	f.t.Helper()
	if usd := f.readTotalCharge(); math.Abs(usd-expectedUSD) > 1e-9 {
		f.t.Fatalf("got a total charge of %v, expected %v", usd, expectedUSD)
	}
}

// readSnapshot returns the path, modification time and content of every file in the store.
func (f *fixture) readSnapshot() (snapshot string) {
	f.checkError(filepath.WalkDir(f.config.Store, func(path string, entry fs.DirEntry, err error) error {
		f.checkError(err)
		info, err := entry.Info()
		f.checkError(err)
		data, _ := os.ReadFile(path) // empty for a directory
		snapshot += fmt.Sprintln(path, info.ModTime(), string(data))
		return nil
	}))
	return snapshot
}
