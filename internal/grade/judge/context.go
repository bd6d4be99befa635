package judge

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"slices"
	"strings"

	"evalsh/internal/grade"
	"evalsh/internal/record"
	"evalsh/internal/table"
	"evalsh/internal/template"
)

// contextValue is one value of a case that the judge reads before the answer.
type contextValue struct{ name, text string }

// inputKey identifies one value of one item's input.
type inputKey struct {
	item, name string
	hash       [sha256.Size]byte
}

func newInputKey(item string, input contextValue) inputKey {
	return inputKey{item, input.name, sha256.Sum256([]byte(input.text))}
}

// inputIndex records which arms have each input. An input that is equal in every arm cannot reveal the arm.
type inputIndex struct {
	arms        []string
	armsByItem  map[string][]string
	armsByInput map[inputKey][]string
}

// addRow registers the inputs of row.
func (index *inputIndex) addRow(row *grade.Row) {
	item := row.GetText("item")
	arm := row.GetText("arm")
	index.arms = appendUnique(index.arms, arm)
	inputs, isExpected := listInputs(row)
	if isExpected {
		index.armsByItem[item] = appendUnique(index.armsByItem[item], arm)
	}
	for _, input := range inputs {
		key := newInputKey(item, input)
		index.armsByInput[key] = appendUnique(index.armsByInput[key], arm)
	}
}

// isSharedInput reports whether every arm that has the item of row has input. A loaded prompt may contain its arm's
// wording, and the other arms may be in another table, so it must also occur in a second arm. The exception is a record
// with no arm and no separate question.
func (index *inputIndex) isSharedInput(row *grade.Row, input contextValue) bool {
	item := row.GetText("item")
	armCount := len(index.armsByInput[newInputKey(item, input)])
	if input.name == "prompt" && armCount < 2 && (len(index.arms) > 1 || mayRevealArm(row)) {
		return false
	}
	return armCount == len(index.armsByItem[item])
}

// mayRevealArm reports whether row is a loaded record that names an arm, or has a question to show instead of its prompt.
func mayRevealArm(row *grade.Row) bool {
	isLoaded := row.GetText(record.SharedInputsColumn) == ""
	return isLoaded && (row.GetText("arm") != "" || strings.TrimSpace(row.GetText("question")) != "")
}

func appendUnique(list []string, element string) []string {
	if slices.Contains(list, element) {
		return list
	}
	return append(list, element)
}

// inputIndexKey is the cache key of a table's inputIndex.
type inputIndexKey struct{}

func buildInputIndex(ctx context.Context, records *table.Table) (*inputIndex, error) {
	index := &inputIndex{armsByItem: map[string][]string{}, armsByInput: map[inputKey][]string{}}
	err := grade.ScanRows(ctx, records, func(row *grade.Row) error {
		index.addRow(row)
		return nil
	})
	return index, err
}

// listInputs returns the values that may state row's question: the columns that run_arms lists in
// shared_inputs, except the target, or else the prompt and the question. isExpected is false if
// nothing shows that row had a question.
func listInputs(row *grade.Row) (inputs []contextValue, isExpected bool) {
	var names []string
	// The list is read as JSON text, which is also what it becomes in a CSV file.
	isListed := json.Unmarshal([]byte(row.GetText(record.SharedInputsColumn)), &names) == nil
	if !isListed {
		names = []string{"prompt", "question"}
	}
	for _, name := range names {
		if text := row.GetText(name); !table.IsWithin(name, "target") && strings.TrimSpace(text) != "" {
			inputs = append(inputs, contextValue{name, text})
		}
	}
	return inputs, isListed || len(inputs) > 0
}

// selectDefaultContext returns the inputs of row that every arm shares, except those that the criterion quotes.
// isMissing is true if row had a question and the arms share none of it.
func selectDefaultContext(row *grade.Row, quoted []template.Placeholder) (values []contextValue, isMissing bool, err error) {
	inputs, isExpected := listInputs(row)
	if !isExpected {
		return nil, false, nil
	}
	index, err := grade.ComputeOnce(row, inputIndexKey{}, buildInputIndex)
	if err != nil {
		return nil, false, err
	}
	inputs = slices.DeleteFunc(inputs, func(input contextValue) bool { return !index.isSharedInput(row, input) })
	return removeRedundantInputs(inputs, quoted), len(inputs) == 0, nil
}

// removeRedundantInputs removes a question that the prompt contains, and the inputs that the criterion quotes.
func removeRedundantInputs(inputs []contextValue, quoted []template.Placeholder) []contextValue {
	if len(inputs) == 2 && inputs[0].name == "prompt" && strings.Contains(inputs[0].text, inputs[1].text) {
		inputs = inputs[:1]
	}
	return slices.DeleteFunc(inputs, func(input contextValue) bool {
		return slices.ContainsFunc(quoted, func(p template.Placeholder) bool { return table.IsWithin(input.name, p.Column) })
	})
}
