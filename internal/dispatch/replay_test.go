package dispatch

import (
	"errors"
	"os"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"evalsh/internal/model"
	"evalsh/internal/record"
)

// The digest is that of
//
//	printf 'evalsh call 1\n2:q0\n7:control\narm\n1 2 3 4\n{"model":"openai/mock","settings":{"max_tokens":30},"messages":[{"role":"user","text":"q0"}]}' | sha256sum
func TestComputeKey_MatchesReleasedKeys(t *testing.T) {
	f := fixture{model: model.Model{Vendor: "openai", Name: "mock"}}
	call := f.newCall("q0")
	call.Repeat, call.Step, call.Vote, call.Attempt = 1, 2, 3, 4
	const expected = "9b964942ca6fae94ecbc01c3a2de63bd5b856336162189fc0724dd0b4ca4a1fa"
	if key, _ := computeKey(&call); key.String() != expected {
		t.Errorf("got key %s, expected %s", key, expected)
	}
}

func TestRunJob_SendsRepeatsAndVotesSeparately(t *testing.T) {
	runFixture(t, cycleTexts("a", "b", "c"), func(f *fixture) {
		var calls []Call
		for i := range 6 {
			call := f.newCall("q")
			if call.Repeat = i; i >= 3 {
				call.Role, call.Repeat, call.Vote = record.RoleJudge, 0, i-3
			}
			calls = append(calls, call)
		}
		first := f.runCalls(calls, Job{Concurrency: 1})
		f.expectTexts(first, "a,b,c,a,b,c")

		before := f.readSnapshot()
		replayed := f.runCalls(calls, Job{})
		if diff := cmp.Diff(first, replayed, cmp.AllowUnexported(Outcome{}), cmpopts.IgnoreFields(Outcome{}, "spool")); diff != "" {
			f.t.Errorf("replayed outcomes (-expected +actual):\n%s", diff)
		}
		if f.readSnapshot() != before {
			f.t.Errorf("store snapshot after replay: got %v, expected %v", f.readSnapshot(), before)
		}
		f.expectRequestCount(6)
	})
}

func TestRunJob_SendsOnlyMissingCalls(t *testing.T) {
	runFixture(t, echoPrompt, func(f *fixture) {
		f.runCalls(f.newCalls(2), Job{})
		d := f.newDispatcher()
		answers, err := d.RunCalls(f.t.Context(), Job{}, append(f.newCalls(3)[1:], f.newCall("q2")))
		if err != nil {
			f.t.Fatal(err)
		}
		f.expectTexts(answers, "to q1,to q2,to q2")
		f.expectRequestCount(3)
		if got := d.GetSummary(); got.MadeCount != 1 || got.ReplayedCount != 1 {
			f.t.Errorf("got %+v, expected 1 made and 1 replayed", got)
		}
	})
}

func TestRunJob_ReusesAnswersOnlyAtTheirEndpoint(t *testing.T) {
	runFixture(t, cycleTexts("first"), func(f *fixture) {
		f.runCalls(f.newCalls(1), Job{})
		f.vendor.handler = cycleTexts("second")
		f.model.BaseURL, f.config.IsOffline = "http://localhost/v1", true
		f.expectTexts(f.runCalls(f.newCalls(1), Job{}), "first")
		f.expectError(f.newCalls(2), Job{}, ErrUnfinished, `lacks 1 call, the first to openai/mock for item "q1"`)
		f.config.IsOffline = false
		f.expectTexts(f.runCalls(f.newCalls(1), Job{}), "second")
		f.config.IsOffline = true
		f.expectTexts(f.runCalls(f.newCalls(1), Job{}), "second")
	})
}

func TestRunJob_RejectsNewEndpointWithOneAnswer(t *testing.T) {
	runFixture(t, echoPrompt, func(f *fixture) {
		f.config.RequiresSingleAnswer = true
		first := f.newCalls(1)
		f.runCalls(first, Job{})
		f.model.BaseURL = "http://localhost/v1"
		f.expectError(f.newCalls(2), Job{}, nil, "--rerun")
		f.expectRequestCount(1)
		f.runCalls(append(first, f.newCalls(1)...), Job{}) // a study may compare two endpoints
		f.expectRequestCount(2)
	})
}

func TestRunJob_SkipsBeforeFirstCallOnReplay(t *testing.T) {
	runFixture(t, echoPrompt, func(f *fixture) {
		f.runCalls(f.newCalls(1), Job{})
		f.config.BeforeFirstCall = func() error { return errors.New("a pin has moved") }
		f.runCalls(f.newCalls(1), Job{})
		f.expectError(f.newCalls(2), Job{}, nil, "a pin has moved")
		f.expectRequestCount(1)
	})
}

func TestRunJob_SendsEachCallOnceFromTwoDispatchers(t *testing.T) {
	runFixture(t, func(r request) response {
		return response{Text: r.Prompt, Delay: time.Millisecond}
	}, func(f *fixture) {
		f.config.Reporter = nil
		var both sync.WaitGroup
		for range 2 {
			both.Go(func() {
				if _, err := f.tryCalls(f.newCalls(50), Job{}); err != nil {
					f.t.Error(err)
				}
			})
		}
		both.Wait()
		f.expectRequestCount(50)
	})
}

func TestRunJob_PartitionsCallsAndCapAmongShards(t *testing.T) {
	runFixture(t, echoPrompt, func(f *fixture) {
		f.setCap(3)
		merged := f.t.TempDir()
		for i := 1; i <= 3; i++ {
			f.config.Store, f.config.Shard = f.t.TempDir(), Shard{i, 3}
			f.expectError(f.newCalls(24), Job{}, ErrDone, "")
			if err := os.RemoveAll(f.config.Store + "/calls/.work"); err != nil {
				f.t.Fatal(err)
			}
			if err := os.CopyFS(merged, os.DirFS(f.config.Store)); err != nil {
				f.t.Fatal(err)
			}
		}
		f.config.Store, f.config.Shard = merged, Shard{}
		f.runCalls(f.newCalls(24), Job{})
		f.expectRequestCount(24)

		f.config.Store, f.config.Shard = f.t.TempDir(), Shard{0, 3}
		f.expectError(f.newCalls(300), Job{}, ErrUnfinished, "this shard's part of the cap of $3.00")
		if spent := f.readTotalCharge(); spent > 1 || spent < 0.7 {
			f.t.Errorf("1 of 3 shards with a cap of $3: got a charge of %v, expected 0.7 to 1", spent)
		}
	})
}

func TestRunJob_NotesRejectedSettingOnEveryAnswer(t *testing.T) {
	runFixture(t, func(r request) response {
		if r.Settings.Temperature != nil {
			return response{Err: temperatureError}
		}
		return echoPrompt(r)
	}, func(f *fixture) {
		for _, job := range []Job{{Concurrency: 1}, {IsBatch: true}} {
			f.config.Store = f.t.TempDir()
			calls := f.newCalls(5)
			for i := range calls {
				calls[i].Request.Settings.Temperature = new(0.0)
			}
			for range 2 {
				for _, a := range f.runCalls(calls, job) {
					if len(a.Details.Notes) != 1 || !strings.HasPrefix(a.Details.Notes[0], "temperature rejected: HTTP 400") || a.Details.EffectiveSettings.Temperature != nil {
						f.t.Fatalf("got notes %q and settings %+v, expected 1 rejection note and no temperature", a.Details.Notes, a.Details.EffectiveSettings)
					}
				}
			}
		}
		f.expectRequestCount(1 + 5 + 5 + 5)
	})
}

func TestRunJob_RejectsAgentWithoutAllowExec(t *testing.T) {
	runFixture(t, echoPrompt, func(f *fixture) {
		call := f.newCall("q")
		call.Request.Agent = &model.Agent{Kind: model.Command, Command: []string{"echo"}}
		f.expectError([]Call{call}, Job{}, nil, "--allow-exec")
	})
}

func TestRunJob_RejectsRequestThatChanges(t *testing.T) {
	runFixture(t, echoPrompt, func(f *fixture) {
		item := ""
		_, err := f.newDispatcher().RunJob(f.t.Context(), Job{SequenceCount: 1, NewSequence: func(int) (Sequence, error) {
			item += "q"
			return new(f.newCall(item)), nil
		}})
		if err == nil || !strings.Contains(err.Error(), "changed during the run") {
			f.t.Errorf("got %v, expected an error about a changed request", err)
		}
		f.expectRequestCount(0)
	})
}

func TestParseShard_AcceptsIndexFromZeroOrOne(t *testing.T) {
	for text, expected := range map[string]string{"0/4": "0/4", "3/4": "3/4", "4/4": "0/4", "5/4": "", "-1/4": "", "1/0": "", "1": "", "a/b": ""} {
		shard, err := ParseShard(text)
		if shard.String() != expected || (err == nil) != (expected != "") {
			t.Errorf("ParseShard(%q) = %q, %v; expected %q", text, shard, err, expected)
		}
	}
}

func TestSpool_ReadsBackFlushedStrings(t *testing.T) {
	var s spool
	values := make([]string, 40)
	offsets := make([]int64, len(values))
	for i := range values {
		values[i] = strings.Repeat(string(rune('A'+i)), spoolBufferBytes/16)
		var err error
		if offsets[i], err = s.writeStrings(values[i][:5], values[i][5:]); err != nil {
			t.Fatal(err)
		}
	}
	for i, expected := range values {
		data, err := s.appendRange([]byte(">"), offsets[i], len(expected))
		if err != nil || string(data) != ">"+expected {
			t.Fatalf("appendRange of value %d: got %.80q and error %v, expected %.80q", i, data, err, ">"+expected)
		}
	}
	if s.file == nil {
		t.Error("got no temporary file, expected a flush")
	}
}
