package dispatch

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"evalsh/internal/model"
	"evalsh/internal/store"
)

// newOutage returns a handler that fails the given fraction of requests for duration, from request firstNumber on.
func newOutage(failure *model.Error, firstNumber int, duration time.Duration, fraction float64) handler {
	random := rand.New(rand.NewPCG(1, 2))
	var start time.Time
	return func(r request) response {
		if r.Number == firstNumber {
			start = time.Now()
		}
		if time.Since(start) < duration && random.Float64() < fraction {
			return response{Err: failure}
		}
		return response{Text: "ok", Delay: time.Duration(100+random.IntN(400)) * time.Millisecond}
	}
}

func TestRunJob_AnswersEveryCallThroughOutage(t *testing.T) {
	for _, c := range []struct {
		name     string
		failure  *model.Error
		duration time.Duration
		fraction float64
	}{
		{"500 for 8 s", serverError, 8 * time.Second, 1},
		{"500 for 25 min", serverError, 25 * time.Minute, 1},
		{"restart", unreachableError, 8 * time.Second, 1},
		{"reset", connectionReset, time.Minute, 1},
		{"429 for 3 min", newRateLimitError(0), 3 * time.Minute, 1},
		{"80% for 60 s", serverError, time.Minute, 0.8},
		{"60% throughout", serverError, 24 * time.Hour, 0.6},
	} {
		for _, firstNumber := range []int{20, 500, 998} {
			t.Run(fmt.Sprint(c.name, " from request ", firstNumber), func(t *testing.T) {
				runFixture(t, newOutage(c.failure, firstNumber, c.duration, c.fraction), func(f *fixture) {
					f.expectNoFailure(f.runCalls(f.newCalls(1000), Job{}))
				})
			})
		}
	}
}

func TestRunJob_ChargesOutageOnlyForRequestsInFlightAndProbes(t *testing.T) {
	runFixture(t, newOutage(badGateway, 50, 5*time.Second, 1), func(f *fixture) {
		f.setCap(100)
		f.expectNoFailure(f.runCalls(f.newCalls(200), Job{Concurrency: 16}))
		const maxProbeCount = 6 // after 0.25, 0.5, 1, 2 and 4 seconds, and one for jitter
		if extraCount := len(f.vendor.requests) - 200; extraCount > 16+maxProbeCount {
			f.t.Errorf("got %d extra requests, expected at most %d", extraCount, 16+maxProbeCount)
		}
		f.expectMessage("got no answer but may have been billed")
	})
}

func TestRunJob_ChargesPartialOutageOnlyForRequestsInFlightAndProbes(t *testing.T) {
	runFixture(t, newOutage(badGateway, 50, time.Minute, 0.8), func(f *fixture) {
		f.setCap(100)
		f.expectNoFailure(f.runCalls(f.newCalls(300), Job{Concurrency: 16}))
		const maxProbeCount = 40 // each answer restarts the intervals at 0.25 seconds
		if extraCount := len(f.vendor.requests) - 300; extraCount > 16+maxProbeCount {
			f.t.Errorf("got %d extra requests, expected at most %d", extraCount, 16+maxProbeCount)
		}
	})
}

func TestRunJob_WaitsForModelWhoseServerAnswersOtherModels(t *testing.T) {
	isDown := func(r request) bool { return r.Model == "down" && time.Now().Minute() < 5 } // the fake clock starts at 00:00
	runFixture(t, failIf(serverError, isDown), func(f *fixture) {
		calls := f.newCalls(60)
		for i := range calls {
			calls[i].Request.Model.Name = []string{"down", "one", "two"}[i%3]
		}
		f.expectNoFailure(f.runCalls(calls, Job{}))
		f.expectMessage("waiting for openai/down")
	})
}

func TestRunJob_ContinuesOtherEndpointsUntilMaxOutage(t *testing.T) {
	runFixture(t, failIf(serverError, func(r request) bool { return r.Model == "down" && r.Number > 4 }), func(f *fixture) {
		f.config.MaxOutage = 2 * time.Minute
		f.model.Name = "down"
		d := f.newDispatcher()
		calls := f.newCalls(300)
		_, err := d.RunCalls(f.t.Context(), Job{}, calls[:4])
		f.checkError(err)
		for i := 100; i < len(calls); i++ {
			calls[i].Request.Model.Name = "up"
		}
		_, err = d.RunCalls(f.t.Context(), Job{Concurrency: 2}, calls)
		if !strings.Contains(fmt.Sprint(err), "longer than --max-outage 2m0s: HTTP 500 (204 of 300") {
			f.t.Fatalf("got %v, expected a stop after --max-outage with 204 calls done", err)
		}
		f.expectMessage("waiting for openai/down: failing since 00:00:0")
		f.vendor.handler = echoPrompt
		f.expectNoFailure(f.runCalls(calls, Job{}))
	})
}

func TestRunJob_FailsFastBeforeFirstAnswer(t *testing.T) {
	for _, failure := range []*model.Error{invalidKey, quotaError, serverError, connectionReset, unreachableError} {
		for _, callCount := range []int{5, 150} {
			t.Run(fmt.Sprint(failure.Kind, failure.Status, "/", callCount), func(t *testing.T) {
				runFixture(t, echoPrompt, func(f *fixture) {
					f.runCalls(f.newCalls(4), Job{})
					f.vendor.handler = repeatResponse(response{Err: failure})
					start := time.Now()
					f.expectError(f.newCalls(callCount), Job{}, ErrUnfinished, "4 of ")
					if elapsed := time.Since(start); elapsed > 30*time.Second {
						f.t.Errorf("job duration in fake time: got %v, expected at most 30s", elapsed)
					}
					f.vendor.handler = echoPrompt
					f.expectNoFailure(f.runCalls(f.newCalls(callCount), Job{}))
				})
			})
		}
	}
}

func TestRunJob_WaitsForOverloadBeforeFirstAnswer(t *testing.T) {
	for _, status := range []int{503, 529} {
		t.Run(fmt.Sprint(status), func(t *testing.T) {
			runFixture(t, echoPrompt, func(f *fixture) {
				recoveryTime := time.Now().Add(time.Minute)
				f.vendor.handler = func(r request) response {
					if time.Now().Before(recoveryTime) {
						return response{Err: &model.Error{Kind: model.KindRetry, Status: status, Message: "overloaded"}}
					}
					return echoPrompt(r)
				}
				f.expectNoFailure(f.runCalls(f.newCalls(150), Job{}))
			})
		})
	}
}

func TestRunJob_InvalidatesSlowFailureOnResume(t *testing.T) {
	runFixture(t, func(r request) response {
		if r.Prompt == "q1" {
			return response{Err: badGateway, Delay: time.Minute}
		}
		return echoPrompt(r)
	}, func(f *fixture) {
		f.runCalls(f.newCalls(1), Job{})
		f.expectTexts(f.runCalls(f.newCalls(2), Job{}), "to q0,FAILED")
	})
}

func TestRunJob_WaitsForSlowFirstAnswerAmidErrors(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	runFixture(t, func(request) response {
		if random.Float64() < 0.6 {
			return response{Err: serverError}
		}
		return response{Text: "ok", Delay: time.Minute}
	}, func(f *fixture) {
		f.expectNoFailure(f.runCalls(f.newCalls(500), Job{}))
	})
}

func TestRunJob_RecordsNothingForUnreachableServer(t *testing.T) {
	runFixture(t, repeatResponse(response{Err: unreachableError}), func(f *fixture) {
		f.expectError(f.newCalls(100), Job{}, ErrUnfinished, "cannot reach")
		if hasCalls, _ := store.HasCalls(f.config.Store); hasCalls {
			f.t.Error("got entries for calls that were never sent, expected none")
		}
	})
}

func TestRunJob_ReplaysFailureUntilRetryFailed(t *testing.T) {
	for cause, failure := range map[string]response{
		"400": {Err: badRequest}, "500": {Err: serverError}, "timed out": {Text: "late", Delay: time.Hour},
	} {
		t.Run(cause, func(t *testing.T) {
			runFixture(t, func(r request) response {
				if r.Prompt == "q1" {
					return failure
				}
				return echoPrompt(r)
			}, func(f *fixture) {
				answers := f.runCalls(f.newCalls(3), Job{})
				f.expectTexts(answers, "to q0,FAILED,to q2")
				if !strings.Contains(answers[1].Failure, cause) {
					f.t.Errorf("got failure %q, expected %q", answers[1].Failure, cause)
				}
				f.config.ShouldRetryFailed = true
				f.expectTexts(f.runCalls(f.newCalls(3), Job{}), "to q0,FAILED,to q2")

				requestCount := len(f.vendor.requests)
				f.vendor.handler = echoPrompt
				f.config.ShouldRetryFailed = false
				f.expectTexts(f.runCalls(f.newCalls(3), Job{}), "to q0,FAILED,to q2")
				f.config.ShouldRetryFailed = true
				f.expectTexts(f.runCalls(f.newCalls(3), Job{}), "to q0,to q1,to q2")
				f.expectRequestCount(requestCount + 1)
			})
		})
	}
}

func TestRunJob_InvalidatesOnlyCallsThatAlwaysFail(t *testing.T) {
	for name, isFailing := range map[string]func(index int) bool{
		"alternate": func(index int) bool { return index%2 == 0 },
		"last half": func(index int) bool { return index >= 64 },
	} {
		for _, concurrency := range []int{0, 1} {
			t.Run(fmt.Sprint(name, "/", concurrency), func(t *testing.T) {
				runFixture(t, failIf(serverError, func(r request) bool {
					var index int
					_, _ = fmt.Sscanf(r.Prompt, "q%d", &index)
					return isFailing(index)
				}), func(f *fixture) {
					for i, answer := range f.runCalls(f.newCalls(128), Job{Concurrency: concurrency}) {
						if (answer.Failure != "") != isFailing(i) {
							f.t.Errorf("call %d: got failure %q, expected a failure: %v", i, answer.Failure, isFailing(i))
						}
					}
				})
			})
		}
	}
}

func TestRunJob_ReportsRequestThatHangs(t *testing.T) {
	runFixture(t, repeatResponse(response{Text: "ok", Delay: 2 * time.Minute}), func(f *fixture) {
		f.runCalls(f.newCalls(1), Job{})
		f.expectMessage("waiting for openai/mock: 1 request in flight, and no data since ")
	})
}

func TestRunJob_WaitsForRetryAfter(t *testing.T) {
	var times []time.Time
	runFixture(t, failIf(newRateLimitError(time.Minute), func(r request) bool {
		times = append(times, time.Now())
		return r.Number == 1
	}), func(f *fixture) {
		f.runCalls(f.newCalls(3), Job{Concurrency: 1})
		if delay := times[1].Sub(times[0]); delay < time.Minute {
			f.t.Errorf("got the next request after %v, expected at least 1m", delay)
		}
	})
}

func TestRunJob_RedactsEchoedKey(t *testing.T) {
	runFixture(t, func(r request) response {
		return []response{{Text: fakeKey}, {Err: badRequest}, {Err: invalidKey}}[r.Number-1]
	}, func(f *fixture) {
		f.setCap(5)
		_, err := f.tryCalls(f.newCalls(3), Job{Concurrency: 1})
		output := err.Error() + f.log.text
		recorded := store.New(f.config.Store)
		f.checkError(recorded.RefreshIndex(f.t.Context()))
		f.checkError(store.FetchEntries(f.t.Context(), slices.Collect(recorded.ListEntries()), func(_ int, entry *store.Entry) error {
			output += encodeJSON(entry)
			return nil
		}))
		if strings.Contains(output, fakeKey) || strings.Count(output, "[key hidden]") < 4 {
			f.t.Errorf("got %s, expected the key to be redacted 4 times", output)
		}
	})
}

func TestRunJob_LimitsConcurrencyOverAllModels(t *testing.T) {
	runFixture(t, failIf(invalidKey, func(r request) bool { return r.InFlightCount > 3 }), func(f *fixture) {
		calls := f.newCalls(60)
		for i := range calls {
			calls[i].Request.Model.Name = []string{"one", "two"}[i%2]
		}
		f.runCalls(calls, Job{Concurrency: 3})
	})
}

func TestRunJob_LowersConcurrencyAfterRateLimit(t *testing.T) {
	runFixture(t, func(r request) response {
		if r.InFlightCount > 4 {
			return response{Err: newRateLimitError(5 * time.Millisecond), Delay: time.Microsecond}
		}
		return echoPrompt(r)
	}, func(f *fixture) {
		f.expectNoFailure(f.runCalls(f.newCalls(200), Job{Concurrency: 64}))
		if rejectedCount := len(f.vendor.requests) - 200; rejectedCount > 300 {
			f.t.Errorf("got %d rejected requests, expected at most 300", rejectedCount)
		}
	})
}

func TestRunJob_ExcludesServerQueueFromTimeout(t *testing.T) {
	runFixture(t, func(r request) response {
		return response{Text: "ok", Delay: time.Duration(r.Number) * time.Second}
	}, func(f *fixture) {
		f.expectNoFailure(f.runCalls(f.newCalls(24), Job{Concurrency: 24, Timeout: 5 * time.Second}))
		f.expectRequestCount(24)
	})
}
