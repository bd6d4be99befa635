package transcript

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"
)

func TestSplitTurns_RecoversRandomTurns(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	selectText := func() string { return []string{"", "text"}[random.IntN(2)] }
	for range 200 {
		var expected [][]Message
		for range 5 {
			callCount := random.IntN(3)
			expected = append(expected,
				WrapText(User, "question"),
				BuildTurn(selectText(), selectText(), slices.Repeat([]Message{{Role: ToolCall}}, callCount), selectText()),
				slices.Repeat([]Message{{Role: ToolResult}}, callCount))
		}
		expected = slices.DeleteFunc(expected, func(turn []Message) bool { return len(turn) == 0 })
		if diff := cmp.Diff(expected, SplitTurns(slices.Concat(expected...))); diff != "" {
			t.Fatalf("diff (-expected +actual):\n%s", diff)
		}
	}
}
