package arms

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"

	"evalsh/internal/record"
	"evalsh/internal/suggest"
	"evalsh/internal/table"
)

const optionLetters = "ABCDEFGHIJKLMNOPQRSTUVWXYZ"

// ChoiceFormat contains the arguments of FormatChoices.
type ChoiceFormat struct {
	// Choices names one list column, or a column for each choice.
	Choices []string
	Target  string
	// TargetKind is "index", "number", "letter" or "text". If it is "", it is inferred from all rows.
	TargetKind string
	Shuffle    bool
	Seed       int64
}

// question is the choices of one case, and the values that identify the correct ones.
type question struct {
	choices []string
	targets []any
}

// FormatChoices returns cases with the columns options, which has a lettered line for each choice, and target, which
// has the correct letter or, for a list of targets, all of them, as in "A, C".
func FormatChoices(ctx context.Context, cases *table.Table, format ChoiceFormat) (*table.Table, error) {
	questions, err := readQuestions(cases, format)
	if err != nil {
		return nil, err
	}
	correctIndices, err := resolveTargets(questions, format.TargetKind)
	if err != nil {
		return nil, err
	}
	options, targets := make([]any, len(questions)), make([]any, len(questions))
	for row, q := range questions {
		if err := ctx.Err(); err != nil {
			return nil, err
		}
		order := make([]int, len(q.choices))
		for i := range order {
			order[i] = i
		}
		if format.Shuffle {
			random, err := newCaseRandom(cases, row, format.Seed)
			if err != nil {
				return nil, err
			}
			order = random.Perm(len(order))
		}
		options[row], targets[row] = q.formatOptions(order, correctIndices[row])
	}
	for i, values := range [][]any{options, targets} {
		column, err := table.FromValues(values)
		if err != nil {
			return nil, err
		}
		if cases, err = cases.WithColumn([]string{"options", "target"}[i], column); err != nil {
			return nil, err
		}
	}
	return cases, nil
}

// formatOptions returns the lines of the choices at the indices in order, and the letters of correctIndices.
func (q question) formatOptions(order, correctIndices []int) (options, target string) {
	var lines, letters []string
	for position, index := range order {
		letter := optionLetters[position : position+1]
		lines = append(lines, letter+". "+q.choices[index])
		if slices.Contains(correctIndices, index) {
			letters = append(letters, letter)
		}
	}
	return strings.Join(lines, "\n"), strings.Join(letters, ", ")
}

// newCaseRandom returns a generator that depends only on seed and on the case's id or, without one, its content.
// Filtering or sorting the cases therefore changes no prompt.
func newCaseRandom(cases *table.Table, row int, seed int64) (*rand.Rand, error) {
	column, err := findColumn(cases, idColumn)
	if err != nil {
		return nil, err
	}
	identity, err := record.GetCell(cases, column, row)
	if err == nil && identity == nil {
		identity, err = cases.GetRow(row)
	}
	digest := sha256.Sum256(fmt.Appendf(nil, "%d %s", seed, table.FormatValue(normalizeValue(identity, true))))
	return rand.New(rand.NewChaCha8(digest)), err
}

func readQuestions(cases *table.Table, format ChoiceFormat) ([]question, error) {
	columns, err := cases.GetColumns(append(slices.Clone(format.Choices), format.Target))
	if err != nil {
		return nil, err
	}
	questions := make([]question, cases.Len())
	for row := range questions {
		values := make([]any, len(columns))
		for i, column := range columns {
			if values[i], err = column.GetValue(row); err != nil {
				return nil, err
			}
		}
		if questions[row], err = newQuestion(values[:len(values)-1], values[len(values)-1]); err != nil {
			return nil, fmt.Errorf("row %d: %w", row, err)
		}
	}
	return questions, nil
}

// newQuestion returns the question with choices, without any trailing ones that are None or empty.
func newQuestion(choices []any, target any) (q question, err error) {
	if len(choices) == 1 {
		list, isList := choices[0].([]any)
		if !isList {
			return q, fmt.Errorf("choices: got %.60s, expected a list; pass a list column, or a column for each choice", table.QuoteValue(choices[0]))
		}
		choices = list
	}
	for _, choice := range choices {
		q.choices = append(q.choices, table.FormatValue(choice))
	}
	for len(q.choices) > 0 && q.choices[len(q.choices)-1] == "" {
		q.choices = q.choices[:len(q.choices)-1]
	}
	q.targets = []any{target}
	if list, isList := target.([]any); isList {
		q.targets = list
	}
	switch {
	case len(q.choices) < 2 || len(q.choices) > len(optionLetters):
		return q, fmt.Errorf("choices: got %d, expected 2 to %d", len(q.choices), len(optionLetters))
	case slices.Contains(q.choices, ""):
		return q, fmt.Errorf("choices: got no text at index %d, expected only the last choices to be empty", slices.Index(q.choices, ""))
	case target == nil || len(q.targets) == 0:
		return q, errors.New("target: got no value, expected an index, a letter or the text of a choice")
	}
	return q, nil
}

// resolveTargets returns the indices of each question's correct choices. If kind is "", it uses the kind that is valid
// for every question, and returns an error if two such kinds disagree.
func resolveTargets(questions []question, kind string) ([][]int, error) {
	kinds := []string{"index", "letter", "text"}
	if known := append(slices.Clone(kinds), "number"); kind != "" && !slices.Contains(known, kind) {
		return nil, suggest.NewUnknownError("target_kind", kind, known)
	}
	if kind != "" {
		kinds = []string{kind}
	}
	var resolved [][]int // the longest prefix of questions that any kind resolves
	resolvedKind := kinds[0]
	for _, candidate := range kinds {
		indices := findTargets(questions, candidate)
		if len(indices) > len(resolved) {
			resolved, resolvedKind = indices, candidate
		} else if len(indices) == len(questions) && !slices.EqualFunc(indices, resolved, slices.Equal) {
			return nil, fmt.Errorf("target: got values that are valid both as %q and as %q, with different answers; pass one as target_kind", resolvedKind, candidate)
		}
	}
	if row := len(resolved); row < len(questions) {
		if row > 0 {
			kinds = []string{resolvedKind}
		}
		return nil, fmt.Errorf(`row %d: target: got %.60s, expected the %s of exactly one of %d choices; an index starts at 0, and target_kind = "number" at 1`,
			row, table.FormatValue(questions[row].targets), strings.Join(kinds, " or "), len(questions[row].choices))
	}
	return resolved, nil
}

// findTargets returns the indices of each question's targets, up to the first question with a target that is not valid
// as kind.
func findTargets(questions []question, kind string) (all [][]int) {
	for _, q := range questions {
		var indices []int
		for _, target := range q.targets {
			index := q.findChoice(strings.TrimSpace(table.FormatValue(target)), kind)
			if index < 0 || index >= len(q.choices) {
				return all
			}
			indices = append(indices, index)
		}
		all = append(all, indices)
	}
	return all
}

// findChoice returns the index that target denotes as kind, which may be out of range, or -1.
func (q question) findChoice(target, kind string) int {
	number, err := strconv.ParseFloat(target, 64)
	isInteger := err == nil && number == float64(int(number))
	letter := strings.ToUpper(strings.Trim(target, "()."))
	switch {
	case kind == "index" && isInteger:
		return int(number)
	case kind == "number" && isInteger:
		return int(number) - 1
	case kind == "letter" && len(letter) == 1:
		return strings.Index(optionLetters, letter)
	case kind == "text":
		isTarget := func(choice string) bool { return strings.TrimSpace(choice) == target }
		if index := slices.IndexFunc(q.choices, isTarget); !slices.ContainsFunc(q.choices[index+1:], isTarget) {
			return index
		}
	}
	return -1
}
