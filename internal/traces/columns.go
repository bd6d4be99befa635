package traces

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"evalsh/internal/amount"
	"evalsh/internal/suggest"
	"evalsh/internal/table"
)

// ListMappableColumns returns the keys that Options.Columns may have.
func ListMappableColumns() []string {
	return []string{
		"item", "arm", "model", "repeat", "prompt", "output", "target", "score", "error", "transcript", "stop_reason",
		"input_tokens", "output_tokens", "reasoning_tokens", "cost_usd", "latency_ms", "model_version",
	}
}

func checkColumns(columns map[string]string) error {
	for _, name := range slices.Sorted(maps.Keys(columns)) {
		if !slices.Contains(ListMappableColumns(), name) {
			return suggest.NewUnknownError("argument", name, ListMappableColumns())
		}
	}
	return nil
}

// setColumn sets the field for column, which is one of ListMappableColumns. It returns an error if value has the wrong type.
func (a *attempt) setColumn(column string, value any) (err error) {
	switch column {
	case "item":
		a.Item = table.FormatValue(value)
	case "arm":
		a.Arm = table.FormatValue(value)
	case "model":
		a.Model = table.FormatValue(value)
	case "prompt":
		a.Prompt = table.FormatValue(value)
	case "output":
		a.Output = table.FormatValue(value)
	case "stop_reason":
		a.StopReason = table.FormatValue(value)
	case "model_version":
		a.ModelVersion = table.FormatValue(value)
	case "target":
		a.Target = value
	case "score":
		a.addScore("score", value)
	case "error":
		if value != false && value != int64(0) {
			a.failure = strings.TrimSpace(table.FormatValue(value))
		}
	case "transcript":
		a.Transcript, err = parseTranscriptCell(value)
	case "repeat":
		var n *int64
		n, err = parseNumericCell(convertToCount, value, "a non-negative integer")
		a.Repeat = int(amount.GetOrZero(n))
		a.hasExplicitRepeat = n != nil
	case "input_tokens":
		a.InputTokens, err = parseNumericCell(convertToCount, value, "a non-negative integer")
	case "output_tokens":
		a.OutputTokens, err = parseNumericCell(convertToCount, value, "a non-negative integer")
	case "reasoning_tokens":
		a.ReasoningTokens, err = parseNumericCell(convertToCount, value, "a non-negative integer")
	case "cost_usd":
		a.CostUSD, err = parseNumericCell(convertToFinite, value, "a number")
	case "latency_ms":
		a.LatencyMS, err = parseNumericCell(convertToFinite, value, "a number")
	}
	if err != nil {
		return fmt.Errorf("%s: %w", column, err)
	}
	return nil
}

func parseNumericCell[N any](read func(any) *N, value any, expectedType string) (*N, error) {
	n := read(value)
	if n == nil && value != nil {
		return nil, fmt.Errorf("got %s, expected %s", table.QuoteValue(value), expectedType)
	}
	return n, nil
}

// applyColumnMapping applies the user's column mapping: it sets each key of columns, except score, from the column that the key
// maps to.
func (a *attempt) applyColumnMapping(columns map[string]string) error {
	var row table.Dict
	for _, column := range ListMappableColumns() {
		from, named := columns[column]
		if !named || column == "score" {
			continue
		}
		if row == nil {
			row = a.ToRow()
		}
		value, err := lookUpColumn(row, from)
		if err != nil {
			return fmt.Errorf("%s: %w", column, err)
		}
		if err := a.setColumn(column, value); err != nil {
			return err
		}
		switch column {
		case "item":
			a.task = ""
		case "arm":
			a.variant = nil
		}
	}
	return nil
}

// lookUpColumn returns the value of column name in row. A dotted name such as "metadata.subject" selects a nested key.
func lookUpColumn(row table.Dict, name string) (any, error) {
	if value, found := row.Get(name); found {
		return value, nil
	}
	var known []string
	for _, e := range row {
		if rest, isNested := strings.CutPrefix(name, e.Key+"."); isNested {
			inner, _ := e.Value.(table.Dict)
			return lookUpColumn(inner, rest)
		}
		known = append(known, e.Key)
	}
	return nil, suggest.NewUnknownError("column", name, known)
}

// scoreNames lists the score names that the logs contain and those that were selected, up to 100 of each.
type scoreNames struct{ availableNames, selectedNames []string }

func (s *scoreNames) recordScores(a *attempt, requestedName string) {
	for _, e := range a.scores {
		if len(s.availableNames) < 100 && !slices.Contains(s.availableNames, e.Key) {
			s.availableNames = append(s.availableNames, e.Key)
		}
	}
	if i := a.findScoreIndex(requestedName); i >= 0 && len(s.selectedNames) < 100 && !slices.Contains(s.selectedNames, a.scores[i].Key) {
		s.selectedNames = append(s.selectedNames, a.scores[i].Key)
	}
}

// checkSelection returns an error if no log has the requested score. If there are several scores, it reports the selection
// through notify.
func (s *scoreNames) checkSelection(requestedName string, notify func(string)) error {
	switch {
	case len(s.availableNames) == 0:
	case len(s.selectedNames) == 0:
		return suggest.NewUnknownError("score", requestedName, s.availableNames)
	case len(s.selectedNames) > 1:
		notify(fmt.Sprintf("score differs in meaning between rows (%s); the scorer column says which each has", strings.Join(s.selectedNames, "; ")))
	case requestedName == "" && len(s.availableNames) > 1 && s.selectedNames[0] != "score":
		others := slices.DeleteFunc(slices.Clone(s.availableNames), func(name string) bool { return name == s.selectedNames[0] })
		notify(fmt.Sprintf("score is %q; choose another with score = one of %s", s.selectedNames[0], strings.Join(others, "; ")))
	}
	return nil
}
