package traces

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"evalsh/internal/record"
	"evalsh/internal/table"
	"evalsh/internal/wire"
)

// attempt is a record as read from a tool's log, before the validity check.
type attempt struct {
	record.Record

	failure         string     // the tool's error message
	isOutputMissing bool       // the log does not store outputs; distinct from an empty output
	scores          table.Dict // the tool's scores by name, the default first
	ungradedReason  string     // the reason why the default score is unusable, such as a judge failure

	hasReachedLimit   bool // one of the tool's limits, such as on turns, ended the attempt
	inputMessageCount int  // the number of leading Transcript messages that are model input

	id                string     // equal in every copy of this attempt; "" if the log has no id
	task              string     // the scope within which Item is unique
	question          string     // used to detect tasks that use one Item for different questions
	variant           table.Dict // settings that distinguish runs with the same Arm and Model
	hasExplicitRepeat bool       // Repeat comes from a user's column and is never renumbered
	isUniqueRequired  bool       // a second attempt at the item is an error unless ShouldNumberRepeats is set
}

// addColumn appends a column to a.Extra. An empty string or dict is stored as None.
func (a *attempt) addColumn(name string, value any) {
	if dict, isDict := value.(table.Dict); value == "" || isDict && len(dict) == 0 {
		value = nil
	}
	a.Extra = append(a.Extra, table.Entry{Key: name, Value: value})
}

// addScore appends the tool's score name to a.scores. A value that convertToScore rejects is stored as None.
func (a *attempt) addScore(name string, value any) {
	a.scores = append(a.scores, table.Entry{Key: name, Value: table.DereferenceOrNil(convertToScore(value))})
}

func (a *attempt) setUsage(u wire.Usage) {
	a.InputTokens = u.Input
	a.OutputTokens = u.Output
	a.ReasoningTokens = u.Reasoning
}

// findScoreIndex returns the index of the score name in a.scores, or -1. An empty name selects the first score, and a name
// without lm-eval's ",filter" suffix selects the first with any filter.
func (a *attempt) findScoreIndex(name string) int {
	if i := slices.IndexFunc(a.scores, func(e table.Entry) bool { return e.Key == name }); i >= 0 {
		return i
	}
	return slices.IndexFunc(a.scores, func(e table.Entry) bool { return name == "" || strings.HasPrefix(e.Key, name+",") })
}

// resolveStatus sets a.Status and a.Score from the score named scorer, and adds the columns scorer, tool_score and
// tool_scores.
func (a *attempt) resolveStatus(scorer string) {
	var toolScore *float64
	i := a.findScoreIndex(scorer)
	if i >= 0 {
		scorer = a.scores[i].Key
		toolScore = convertToFinite(a.scores[i].Value)
	}
	if a.Status == "" || a.Status == record.StatusValid {
		a.applyValidityCheck(toolScore != nil)
	}
	switch {
	case a.Status != record.StatusValid:
	case a.ungradedReason != "" && i == 0:
		a.Status = record.StatusUngraded
		a.Reason = a.ungradedReason
	case toolScore == nil && scorer != "":
		a.Status = record.StatusUngraded
		a.Reason = fmt.Sprintf("the log has no number for %q", scorer)
	default:
		a.Score = toolScore
	}
	a.addColumn("scorer", scorer)
	a.addColumn("tool_score", table.DereferenceOrNil(toolScore))
	a.addColumn("tool_scores", a.scores)
}

// applyValidityCheck sets a.Status and a.Reason. A scored attempt that ended before its answer is valid, because dropping it would
// bias the mean upward.
func (a *attempt) applyValidityCheck(isScored bool) {
	if a.failure == "" && (a.isOutputMissing || isScored && a.endedBeforeAnswer()) {
		a.Status = record.StatusValid
		return
	}
	status, reason := record.CheckValidity([]byte(a.Output), []byte(a.failure), a.hasToolCalls())
	a.Status = status
	a.Reason = cmp.Or(reason, a.Reason)
}

// convertToScore converts a number, a bool, or a string that represents either. It returns nil for any other value.
func convertToScore(value any) *float64 {
	switch v := value.(type) {
	case bool:
		return record.ScoreVerdict(v)
	case string:
		switch strings.ToLower(strings.TrimSpace(v)) {
		case "true", "yes", "pass", "passed", "correct", "c":
			return record.ScoreVerdict(true)
		case "false", "no", "fail", "failed", "incorrect", "i":
			return record.ScoreVerdict(false)
		}
	}
	return convertToFinite(value)
}
