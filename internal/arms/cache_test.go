package arms

import (
	"io"
	"strings"
	"testing"

	"evalsh/internal/dispatch"
	"evalsh/internal/model"
	"evalsh/internal/providertest"
	"evalsh/internal/record"
	"evalsh/internal/vfs"
)

func TestRunDesign_ReportsCacheSavingOfSharedExamples(t *testing.T) {
	b := newFixture(t, func(c providertest.Call) providertest.Answer {
		answer := providertest.Answer{Text: "a", InputTokens: 1_000_000, OutputTokens: 1}
		if strings.Contains(c.RawBody, `{"cache_control":{"type":"ephemeral"},"text":"example answer"`) {
			answer.CacheReadTokens = 500_000
		}
		return answer
	})
	turns := []Turn{{"user", strings.Repeat("example ", 1000)}, {"assistant", "example answer"}, {"user", "{q}"}}
	d := newDesign(newCases("q=a", "q=b"), Arm{Name: "only", System: "rules", Turns: turns})
	d.Models[0].Model = model.Model{Vendor: model.Anthropic, Name: "claude-sonnet-5", Price: &model.Price{Input: 2, CacheRead: new(1.0)}}
	for range 2 {
		dispatcher := dispatch.New(dispatch.Config{Store: b.dir, Registry: b.NewRegistry(), CapUSD: new(100.0)})
		records, _, err := RunDesign(t.Context(), dispatcher, vfs.New(b.dir), io.Discard, d)
		if err != nil {
			t.Fatal(err)
		}
		b.expectColumn(records, record.CacheSavingColumn, `[0.5, 0.5]`)
	}
}

func TestRunDesign_UsesBatchAPIOfEachVendor(t *testing.T) {
	runWithEachAPI(t, func(t *testing.T, d Design) {
		b := newFixture(t, echoPrompt)
		d.Models[0].Model.Batch = true
		b.expectColumn(b.runDesign(d), "output", `["<a>"]`)
		if batchCount := b.CountBatches(); batchCount != 1 {
			t.Errorf("got %d batches, expected 1", batchCount)
		}
	})
}
