package plan

import (
	"errors"
	"fmt"
	"strings"

	"evalsh/internal/display"
	"evalsh/internal/estimate"
	"evalsh/internal/table"
)

// ErrGateNotPassed marks a run in which a verdict of check_regression is not "pass".
var ErrGateNotPassed = errors.New("check_regression did not pass")

// gateResult is one row of a result of check_regression.
type gateResult struct {
	callNumber              int // starts at 1
	label, verdict, summary string
}

func (g gateResult) formatName() string {
	if g.label == "" {
		return fmt.Sprintf("check %d", g.callNumber)
	}
	return fmt.Sprintf("check %d: %s", g.callNumber, g.label)
}

// AddGate records the verdicts in result, a table from estimate.CheckRegression. It ignores those of a dry run or a
// simulation.
func (r *Results) AddGate(result *table.Table) error {
	isWritable := r.env.files.CheckWritable() == nil
	if r.env.mode.IsDryRun || !isWritable {
		return nil
	}
	rows, err := result.GetRows()
	if err != nil {
		return err
	}
	callNumber := 1
	if len(r.gates) > 0 {
		callNumber += r.gates[len(r.gates)-1].callNumber
	}
	keys := display.ListKeyColumns(result)
	for _, row := range rows {
		parsed := display.NewResult(row, keys)
		r.gates = append(r.gates, gateResult{callNumber, parsed.Label, parsed.GetText(display.Verdict), parsed.Summary})
	}
	return nil
}

// CheckGates returns ErrGateNotPassed, with a line for each verdict that is not "pass", or nil if there is none.
func (r *Results) CheckGates() error {
	var lines strings.Builder
	for _, gate := range r.gates {
		if gate.verdict != estimate.VerdictPass {
			fmt.Fprintf(&lines, "\n  %s (%s): %s", gate.verdict, gate.formatName(), gate.summary)
		}
	}
	if lines.Len() == 0 {
		return nil
	}
	return fmt.Errorf("%w:%s", ErrGateNotPassed, lines.String())
}

// listGates returns the value of the "checks" field of WriteJSON.
func (r *Results) listGates() (gates []any) {
	for _, gate := range r.gates {
		gates = append(gates, table.Dict{{Key: "name", Value: gate.formatName()}, {Key: "verdict", Value: gate.verdict}, {Key: "summary", Value: gate.summary}})
	}
	return gates
}
