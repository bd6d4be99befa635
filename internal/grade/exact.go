package grade

import (
	"bytes"
	"fmt"

	"golang.org/x/text/unicode/norm"

	"evalsh/internal/table"
)

// NewExactGrader returns a grader that passes an output that equals target after trimming white space.
func NewExactGrader(target Target, ignoreCase bool) *Grader {
	g := newOutputComparisonGrader("exact", target, func(output, expected []byte, kind table.Kind) Result {
		return NewVerdictResult(isEqualValue(bytes.TrimSpace(output), expected, kind, ignoreCase), nil, reasonMismatch)
	})
	if name, ok := target.Value.(string); ok {
		check := g.Check
		g.Check = func(r *Row) (Result, error) {
			if r.HasColumn(name) { // a column name passed as the value would fail every record
				return Result{}, fmt.Errorf("graders.exact: %q is also a column; write target = %[1]q for the column, or [%[1]q] for the word", name)
			}
			return check(r)
		}
	}
	return g
}

// isEqualValue compares got and expected as strings, or by value if kind is a number or a bool, which have several
// representations.
func isEqualValue(got, expected []byte, kind table.Kind, ignoreCase bool) bool {
	switch {
	case bytes.Equal(got, expected):
		return true
	case kind == table.Int || kind == table.Float:
		actual := parseLiteral(got)
		return actual.unitExponent == 0 && actual.isEqualTo(parseLiteral(expected), Tolerance{})
	case ignoreCase || kind == table.Bool:
		return bytes.EqualFold(norm.NFC.Bytes(got), norm.NFC.Bytes(expected))
	}
	return bytes.Equal(norm.NFC.Bytes(got), norm.NFC.Bytes(expected))
}
