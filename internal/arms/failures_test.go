package arms

import (
	"errors"
	"fmt"
	"io"
	"strconv"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"evalsh/internal/dispatch"
	"evalsh/internal/model"
	"evalsh/internal/providertest"
	"evalsh/internal/record"
	"evalsh/internal/table"
	"evalsh/internal/vfs"
)

func newErrorAnswer(status int, code, message string) providertest.Answer {
	return providertest.Answer{Status: status, Body: fmt.Sprintf(`{"error": {"type": "invalid_request_error", "code": %q, "message": %q}}`, code, message)}
}

// newNumberedDesign returns one arm whose prompts are the integers from 0 to caseCount-1.
func newNumberedDesign(caseCount int) Design {
	var rows []string
	for i := range caseCount {
		rows = append(rows, fmt.Sprintf("id=%d", i))
	}
	d := newDesign(newCases(rows...), Arm{Name: "control", Prompt: "{id}"})
	d.Concurrency = nil
	return d
}

// failPrompts returns a handler that returns failure for the prompts from first to last, inclusive.
func failPrompts(first, last int, failure providertest.Answer) providertest.Handler {
	return func(c providertest.Call) providertest.Answer {
		if number, _ := strconv.Atoi(c.Prompt); number >= first && number <= last {
			return failure
		}
		return echoPrompt(c)
	}
}

func (b *fixture) expectValidCount(records *table.Table, expected int) {
	b.Helper()
	valid, err := records.FilterRows(b.Context(), "status", record.StatusValid)
	if err != nil {
		b.Fatal(err)
	}
	if valid.Len() != expected {
		b.Errorf("got %d valid records of %d, expected %d", valid.Len(), records.Len(), expected)
	}
}

func (b *fixture) expectUnfinished(d Design, cause string) {
	b.Helper()
	if _, err := b.tryDesign(d); !errors.Is(err, dispatch.ErrUnfinished) || !strings.Contains(err.Error(), cause) {
		b.Fatalf("got error %v, expected ErrUnfinished with %q", err, cause)
	}
}

func TestRunDesign_StopsWhenEveryCallFails(t *testing.T) {
	for cause, failure := range map[string]providertest.Answer{
		"on hold":           newErrorAnswer(400, "organization_on_hold", "The organization is on hold."),
		"is too large":      newErrorAnswer(400, "", "'max_tokens' or 'max_completion_tokens' is too large: 8192. This model's maximum context length is 4096 tokens"),
		"Request too large": newErrorAnswer(429, "rate_limit_exceeded", "Request too large for gpt-4o on tokens per min (TPM): Limit 30000, Requested 32020."),
		"chat template":     newErrorAnswer(400, "", "This tokenizer defines no chat template."),
		"Mandant gesperrt":  newErrorAnswer(422, "E1742", "Mandant gesperrt"),
		"blocked":           newErrorAnswer(403, "misalignment_policy_violation", "The request was blocked."),
	} {
		for _, c := range []struct {
			name                     string
			recordedCount, caseCount int
			isBatch                  bool
		}{
			{name: "few cases", caseCount: 3},
			{name: "many cases", caseCount: 200},
			{name: "resumed", recordedCount: 4, caseCount: 8},
			{name: "batch", caseCount: 40, isBatch: true},
		} {
			t.Run(cause+"/"+c.name, func(t *testing.T) {
				b := newFixture(t, echoPrompt)
				if c.recordedCount > 0 {
					b.runDesign(newNumberedDesign(c.recordedCount))
				}
				d := newNumberedDesign(c.caseCount)
				d.Batch = c.isBatch
				b.SetHandler(providertest.RepeatAnswer(failure))
				b.expectUnfinished(d, cause)
				if sentCount := len(b.GetCalls()); sentCount > 100 {
					t.Errorf("got %d requests, expected the run to stop within 100", sentCount)
				}
				b.SetHandler(echoPrompt)
				b.expectValidCount(b.runDesign(d), c.caseCount)
			})
		}
	}
}

func TestRunDesign_StopsWhenEveryCallFailsFromSomePointOn(t *testing.T) {
	b := newFixture(t, func(c providertest.Call) providertest.Answer {
		if c.Number > 10 {
			return newErrorAnswer(400, "", "tenant suspended")
		}
		return echoPrompt(c)
	})
	d := newNumberedDesign(100)
	d.Concurrency = new(1)
	b.expectUnfinished(d, "tenant suspended")
	b.SetHandler(echoPrompt)
	b.expectValidCount(b.runDesign(d), 100)
}

func TestRunDesign_StopsWhenEveryCallOfOneArmFails(t *testing.T) {
	b := newFixture(t, func(c providertest.Call) providertest.Answer {
		if c.System != "" {
			return newErrorAnswer(400, "", "The template has no system role.")
		}
		return echoPrompt(c)
	})
	d := newNumberedDesign(5)
	d.Arms = append(d.Arms, Arm{Name: "persona", Prompt: "{id}", System: "Be brief."})
	b.expectUnfinished(d, `in arm "persona"`)
}

func TestRunDesign_StopsWhenEveryRepeatOfOneCaseFails(t *testing.T) {
	b := newFixture(t, providertest.RepeatAnswer(newErrorAnswer(400, "", "tenant suspended")))
	d := newNumberedDesign(1)
	d.Repeats = 5
	b.expectUnfinished(d, "tenant suspended")
}

func TestRunDesign_InvalidatesOnlyThePromptsThatFail(t *testing.T) {
	for name, failure := range map[string]providertest.Answer{
		"misalignment": newErrorAnswer(403, "misalignment_policy_violation", "no"),
		"bio":          newErrorAnswer(403, "bio_policy", "no"),
		"guidelines":   newErrorAnswer(403, "", "Content violates usage guidelines."),
		"too long":     {Error: providertest.ErrorBadRequest},
		"unrecognized": newErrorAnswer(400, "", "no"),
	} {
		for position, bounds := range map[string][2]int{"one": {7, 7}, "first half": {0, 49}, "last half": {50, 99}} {
			t.Run(name+"/"+position, func(t *testing.T) {
				b := newFixture(t, failPrompts(bounds[0], bounds[1], failure))
				d := newNumberedDesign(100)
				d.Concurrency = new(1)
				expected := 100 - (bounds[1] - bounds[0] + 1)
				b.expectValidCount(b.runDesign(d), expected)
				sentCount := len(b.GetCalls())
				if sentCount > 102 {
					t.Errorf("got %d requests, expected 100 and at most 2 health checks", sentCount)
				}
				b.expectValidCount(b.runDesign(d), expected)
				if extra := len(b.GetCalls()) - sentCount; extra != 0 {
					t.Errorf("requests during replay: got %d, expected 0", extra)
				}
			})
		}
	}
}

func TestRunDesign_RecordsAnArmThatAPolicyBlocks(t *testing.T) {
	b := newFixture(t, func(c providertest.Call) providertest.Answer {
		if strings.HasSuffix(c.Prompt, "!") {
			return newErrorAnswer(403, "cyber_policy", "no")
		}
		return echoPrompt(c)
	})
	d := newNumberedDesign(40)
	d.Arms = append(d.Arms, Arm{Name: "blocked", Prompt: "{id}!"})
	b.expectValidCount(b.runDesign(d), 40)
}

func TestRunDesign_SplitsABatchOverTheQueueLimit(t *testing.T) {
	for _, limit := range []int{1, 7, 29} {
		t.Run(strconv.Itoa(limit), func(t *testing.T) {
			b := newFixture(t, echoPrompt)
			b.LimitBatchSize(limit)
			d := newNumberedDesign(30)
			d.Batch = true
			b.expectValidCount(b.runDesign(d), 30)
			if diff := cmp.Diff(30, len(b.GetCalls())); diff != "" {
				t.Errorf("executed requests (-expected +got):\n%s", diff)
			}
		})
	}
}

func TestRunDesign_StopsWhenTheBatchQueueAcceptsNothing(t *testing.T) {
	b := newFixture(t, echoPrompt)
	b.LimitBatchSize(0)
	d := newNumberedDesign(9)
	d.Batch = true
	b.expectUnfinished(d, "Enqueued token limit")
	b.LimitBatchSize(9)
	b.expectValidCount(b.runDesign(d), 9)
}

func TestRunDesign_ResendsExpiredBatchResultsWithRetryFailed(t *testing.T) {
	for _, vendor := range []string{"anthropic", "openai"} {
		t.Run(vendor, func(t *testing.T) {
			b := newFixture(t, echoPrompt)
			d := newNumberedDesign(3)
			d.Batch = true
			d.Models = []Model{{Model: model.Model{Vendor: vendor, Name: "mock"}}}
			b.DropNextSubmit()
			b.expectUnfinished(d, "may or may not")
			b.ExpireBatchResults()
			b.expectUnfinished(d, "--retry-failed")
			dispatcher := dispatch.New(dispatch.Config{Store: b.dir, Registry: b.NewRegistry(), ShouldRetryFailed: true})
			records, _, err := RunDesign(t.Context(), dispatcher, vfs.New(b.dir), io.Discard, d)
			if err != nil {
				t.Fatal(err)
			}
			b.expectValidCount(records, 3)
			if diff := cmp.Diff(2, b.CountBatches()); diff != "" {
				t.Errorf("batches (-expected +got):\n%s", diff)
			}
		})
	}
}
