package dispatch

import (
	"strings"
	"testing"
	"time"

	"evalsh/internal/model"
	"evalsh/internal/record"
	"evalsh/internal/store"
)

func TestRunJob_EnforcesCapAcrossResumesAndJudges(t *testing.T) {
	runFixture(t, repeatResponse(response{Text: "ok", OutputTokens: 30, Delay: 5 * time.Millisecond}), func(f *fixture) {
		f.setCap(1)
		f.runCalls(f.newCalls(2), Job{Concurrency: 8})
		judging := f.newCalls(8)
		for i := range judging {
			judging[i].Role = record.RoleJudge
		}
		for range 2 {
			f.expectError(judging, Job{Concurrency: 8}, ErrUnfinished, "$0.10 is left under the cap of $1.00, and the next call could cost $0.30")
			f.expectRequestCount(3)
		}
		f.setCap(3)
		f.expectNoFailure(f.runCalls(judging, Job{Concurrency: 8}))
		f.expectRequestCount(10)
	})
}

func TestRunJob_RefundsUnusedReservation(t *testing.T) {
	runFixture(t, echoPrompt, func(f *fixture) {
		f.setCap(1)
		f.runCalls(f.newCalls(15), Job{Concurrency: 8})
		f.expectCharge(0.75)
	})
}

func TestRunJob_ChargesUncommittedReservation(t *testing.T) {
	runFixture(t, echoPrompt, func(f *fixture) {
		f.setCap(1)
		f.writeEntries(&store.Entry{Kind: store.KindReserve, Key: store.Key{}.String(), ChargeUSD: 0.8})
		f.expectError(f.newCalls(1), Job{}, ErrUnfinished, "$0.20 is left")
		f.expectRequestCount(0)
	})
}

func TestRunJob_ChargesAttemptsThatMayBeBilled(t *testing.T) {
	runFixture(t, repeatResponse(response{Err: connectionReset}), func(f *fixture) {
		f.setCap(1)
		f.expectError(f.newCalls(1), Job{}, ErrUnfinished, "the cap")
		f.expectRequestCount(3)
	})
}

func TestRunJob_NestsJobBudgetInCap(t *testing.T) {
	runFixture(t, repeatResponse(response{Text: "ok", OutputTokens: 30}), func(f *fixture) {
		f.setCap(1.6)
		f.runCalls(f.newCalls(2), Job{})
		for range 2 {
			f.expectError(f.newCalls(9)[2:], Job{BudgetUSD: new(0.7)}, ErrUnfinished, "this run's budget_usd of $0.70")
			f.expectRequestCount(4)
		}
		f.expectError(f.newCalls(9)[2:], Job{BudgetUSD: new(50.0)}, ErrUnfinished, "the cap of $1.60")
		f.expectRequestCount(5)
	})
}

func TestRunJob_RaisesReservationAfterOvercharge(t *testing.T) {
	runFixture(t, repeatResponse(response{Text: "ok", OutputTokens: 60}), func(f *fixture) {
		f.setCap(1)
		f.expectError(f.newCalls(3), Job{Concurrency: 1}, ErrUnfinished, "could cost $0.60")
		f.expectRequestCount(1)
	})
}

func TestRunJob_RequiresCapForPaidCalls(t *testing.T) {
	runFixture(t, echoPrompt, func(f *fixture) {
		f.setCap(0)
		f.config.CapUSD = nil
		f.expectError(f.newCalls(4), Job{}, nil, "at most $1.20")
		f.config.Confirm = func(string) bool { return false }
		f.expectError(f.newCalls(4), Job{}, nil, "no call was made")

		f.config.IsDryRun = true
		before := f.readSnapshot()
		f.runCalls(f.newCalls(4), Job{})
		if log := f.log.text; !strings.Contains(log, "dry run: 4 calls") || !strings.Contains(log, "$1.20") || f.readSnapshot() != before {
			f.t.Errorf("dry run: got log %q and store changed = %v, expected 4 calls, $1.20 and an unchanged store", log, f.readSnapshot() != before)
		}
		f.expectRequestCount(0)

		f.config.IsDryRun, f.config.Confirm = false, func(question string) bool { return strings.Contains(question, "$1.20") }
		f.runCalls(f.newCalls(4), Job{})
	})
}

func TestRunJob_SendsMaxTokensWithPaidCall(t *testing.T) {
	runFixture(t, echoPrompt, func(f *fixture) {
		f.setCap(50)
		call := f.newCall("q")
		call.Request.Settings.MaxTokens = nil
		f.runCalls([]Call{call}, Job{})
		if got := f.vendor.requests[0].Settings.MaxTokens; got == nil || *got != model.DefaultMaxTokens {
			f.t.Errorf("got max_tokens %v, expected %d", got, model.DefaultMaxTokens)
		}
	})
}

func TestRunJob_RejectsUnknownPrice(t *testing.T) {
	runFixture(t, echoPrompt, func(f *fixture) {
		f.model.BaseURL = "https://models.invalid/v1"
		f.expectError(f.newCalls(1), Job{}, nil, "the price of openai/mock is unknown")
		f.config.CapUSD = new(5.0)
		f.expectError(f.newCalls(1), Job{}, nil, "the price of openai/mock is unknown")
	})
}

func TestRunJob_RecordsAgentOverchargeAndStops(t *testing.T) {
	runFixture(t, echoPrompt, func(f *fixture) {
		f.setCap(10)
		f.config.Registry, f.config.IsExecAllowed = newRegistry(model.Command, constantClient{Text: "done", CostUSD: new(0.75)}), true
		agent, calls := &model.Agent{Kind: model.Command, Command: []string{"work"}}, f.newCalls(3)
		for i := range calls {
			calls[i].Request.Agent = agent
		}
		f.expectError(calls, Job{Concurrency: 1}, nil, "set its max_cost_usd")
		agent.MaxCostUSD = new(0.5)
		f.expectError(calls, Job{Concurrency: 1}, ErrUnfinished, `spent $0.75 on item "q0", over its max_cost_usd of $0.50`)
		f.expectTexts(f.runCalls(calls[:1], Job{}), "done")
		f.expectCharge(0.75)
	})
}

func TestRunJob_ChargesMaxCostForReplyWithoutUsage(t *testing.T) {
	runFixture(t, nil, func(f *fixture) {
		f.config.Registry = newRegistry(model.OpenAI, constantClient{Text: "ok"})
		f.setCap(1)
		if cost := f.runCalls(f.newCalls(1), Job{})[0].CostUSD; cost != nil {
			f.t.Errorf("got cost %v, expected nil", *cost)
		}
		f.expectCharge(0.3)
	})
}

func TestClose_ReportsDryRunWithoutMissingCalls(t *testing.T) {
	runFixture(t, echoPrompt, func(f *fixture) {
		f.runCalls(f.newCalls(2), Job{})
		f.config.IsDryRun = true
		f.runCalls(f.newCalls(2), Job{})
		f.expectMessage("dry run: 0 calls; 2 already recorded")
	})
}
