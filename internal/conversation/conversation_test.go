package conversation

import (
	"context"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
	"unicode/utf8"

	"evalsh/internal/dispatch"
	"evalsh/internal/model"
	"evalsh/internal/record"
	"evalsh/internal/tool"
	"evalsh/internal/transcript"
)

func TestComputeFairLimit_ReturnsLargestLimitThatFits(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 1000 {
		results := make([]tool.Result, 1+random.IntN(5))
		for i := range results {
			results[i].Text = strings.Repeat("x", random.IntN(100))
		}
		totalBytes := 1 + random.IntN(300)
		sumTruncated := func(limit int) (sum int) {
			for _, result := range results {
				sum += min(len(result.Text), limit)
			}
			return sum
		}
		expected := totalBytes
		for sumTruncated(expected) > totalBytes {
			expected--
		}
		if actual := computeFairLimit(results, totalBytes); actual != expected {
			t.Fatalf("%v in %d bytes: got %d, expected %d", results, totalBytes, actual, expected)
		}
	}
}

func TestLimitResult_IsValidAndIdempotent(t *testing.T) {
	for maxBytes := 256; maxBytes < 270; maxBytes++ {
		limited := limitResult(tool.Result{Text: strings.Repeat("é€\xff", 100)}, maxBytes)
		if len(limited.Text) > maxBytes || !utf8.ValidString(limited.Text) || limitResult(limited, maxBytes) != limited {
			t.Errorf("maxBytes %d: got %q, expected valid UTF-8 within maxBytes and an idempotent limitResult", maxBytes, limited.Text)
		}
	}
}

// largeFunction is a tool.Function whose result exceeds every limit in these tests.
type largeFunction struct{}

func (largeFunction) CallFunction(context.Context, string, any) (tool.Result, any, error) {
	return tool.Result{Text: strings.Repeat("x", 5000)}, nil, nil
}

func newRandomConfig(t *testing.T, random *rand.Rand, maxTokens int64) *Config {
	t.Helper()
	settings := model.Settings{MaxTokens: &maxTokens}
	config := &Config{
		Call:     dispatch.Call{Request: model.Request{Settings: settings}},
		Messages: []transcript.Message{{Role: transcript.User, Content: "Go."}},
		Tools:    new(tool.Set), MaxSteps: 3 + random.IntN(8), MaxResultBytes: 256 + random.IntN(2000),
		ScriptedTurnCount: random.IntN(3),
		BuildScriptedTurn: func(answers []string) []transcript.Message {
			return transcript.WrapText(transcript.User, "Check: "+answers[len(answers)-1])
		},
	}
	if random.IntN(2) == 0 {
		config.User = &User{Settings: settings, MaxTurns: 1 + random.IntN(5)}
	}
	if random.IntN(4) > 0 {
		large := &tool.Tool{Definition: model.Tool{Name: "large"}, Function: largeFunction{}}
		var err error
		if config.Tools, err = tool.NewSet([]tool.Source{large}, nil); err != nil {
			t.Fatal(err)
		}
	}
	return config
}

func TestListWorstCaseCalls_BoundsCostOfRemainingCalls(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	computeCost := func(call dispatch.Call) float64 {
		usd, _ := model.Price{Input: 1, Output: 1}.ComputeMaxCost(&call.Request, false)
		return usd
	}
	for trial := range 500 {
		maxTokens := 10 + random.IntN(500)
		config := newRandomConfig(t, random, int64(maxTokens))
		c := New(t.Context(), config, new(Cache))
		var remainingUSD []float64 // of the bound at each earlier call
		var previous *dispatch.Answer
		for {
			call, done, err := c.NextCall(previous)
			if err != nil {
				t.Fatal(err)
			}
			if done {
				break
			}
			for i := range remainingUSD {
				remainingUSD[i] -= computeCost(call)
				if remainingUSD[i] < -1e-12 {
					t.Fatalf("trial %d, remaining cost bound of call %d: got $%v, expected at least 0", trial, i, remainingUSD[i])
				}
			}
			boundUSD := 0.0
			for later := range c.ListWorstCaseCalls() {
				boundUSD += computeCost(later)
			}
			remainingUSD = append(remainingUSD, boundUSD)
			previous = &dispatch.Answer{Text: strings.Repeat("x", maxTokens)}
			if call.Role != record.RoleUser && len(call.Request.Tools) > 0 && random.IntN(3) > 0 {
				previous.Text = previous.Text[2:]
				previous.ToolCalls = []transcript.Message{{Role: transcript.ToolCall, Tool: "large", CallID: fmt.Sprint(call.Step), Content: "{}"}}
			}
		}
	}
}
