package plan

import (
	"fmt"
	"io"
	"strings"
	"unicode"

	"evalsh/internal/runlog"
	"evalsh/internal/table"
	"evalsh/internal/tablefile"
)

// WriteJSON writes the outcome and published results of r to w as one JSON object. r and receipt are nil if the plan
// was rejected before it ran.
func WriteJSON(w io.Writer, r *Run, receipt *runlog.Receipt, outcome error) error {
	var summary table.Dict
	addField := func(key string, value any) { summary = append(summary, table.Entry{Key: key, Value: value}) }
	addField("format", int64(1))
	if r == nil {
		addField("status", string(runlog.StatusFailed))
	} else {
		published, err := r.Results.getPublishedValues()
		if err != nil {
			return err
		}
		status, reason := r.Results.classifyOutcome(outcome)
		addField("status", string(status))
		addField("reason", reason)
		addField("plan", receipt.Plan)
		addField("plan_id", receipt.PlanID)
		addField("standing", receipt.RegistrationStatus)
		addField("calls_made", int64(receipt.Spend.MadeCount))
		addField("calls_replayed", int64(receipt.Spend.ReplayedCount))
		addField("spent_usd", receipt.Spend.SpentUSD)
		addField("out", r.env.outputDirectory)
		addField("published", published)
		if gates := r.Results.listGates(); gates != nil {
			addField("checks", gates)
		}
		if r.comparison != nil {
			addField("earlier_release", r.comparison.toDict())
		}
	}
	if outcome != nil {
		addField("error", outcome.Error())
	}
	_, err := fmt.Fprintln(w, escapeControls(string(tablefile.AppendJSON(nil, summary))))
	return err
}

// escapeControls returns compact JSON with the same value, in which each character that a terminal interprets is a \u escape.
func escapeControls(compact string) string {
	var escaped strings.Builder
	for _, r := range compact {
		if r > '~' && unicode.In(r, unicode.Cc, unicode.Bidi_Control, unicode.Zl, unicode.Zp) {
			fmt.Fprintf(&escaped, `\u%04x`, r)
		} else {
			escaped.WriteRune(r)
		}
	}
	return escaped.String()
}

// getPublishedValues maps the name of each published result to its text, or to the rows of its table or plot.
func (r *Results) getPublishedValues() (table.Dict, error) {
	values := table.Dict{}
	for _, item := range r.publishedResults {
		var value any = item.Text
		if t := getResultTable(item); t != nil {
			rows, err := t.GetRows()
			if err != nil {
				return nil, err
			}
			list := make([]any, len(rows))
			for i, row := range rows {
				list[i] = row
			}
			value = list
		}
		values = append(values, table.Entry{Key: item.Name, Value: value})
	}
	return values, nil
}
