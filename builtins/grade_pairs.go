package builtins

import (
	"errors"
	"fmt"
	"io"

	"evalsh/internal/dispatch"
	"evalsh/internal/grade"
	"evalsh/internal/grade/judge"
	"evalsh/internal/table"
	"evalsh/internal/textfmt"
)

func init() {
	declareBuiltin(builtin{
		Signature: `judge_pairs(records, model, criterion, compare = "arm", votes = 1, context = None, by = None, keep = [], budget_usd = None)`,
		Help: "Asks a model which of two answers to the same item is better, in both orders. It returns a table with a row for each item " +
			"and pair: the players `left` and `right`, the `winner` (`\"left\"`, `\"right\"` or `\"tie\"`), and whether the orders are " +
			"`consistent`. docs/pairwise.md lists the other columns.\n\n" +
			"- `records`: a table of records, with the columns `item` and `output`.\n" +
			"- `model`: the judge model.\n" +
			"- `criterion`: a sentence that says what makes an answer better. `{column}` is replaced by the case's value.\n" +
			"- `compare`: the column whose values are the players. Every two of them are compared.\n" +
			"- `votes`: the number of judge calls for each pair and order.\n" +
			"- `context`: the columns to show to the judge. The default is the inputs that both records share, and `[]` shows none.\n" +
			"- `by`: the columns that must be equal within a pair, besides `item` and `repeat`. The default is `claim`, `model` and " +
			"`arm`, unless they vary only with `compare`.\n" +
			"- `keep`: further columns of the case to include, such as one to cluster by.\n" +
			"- `budget_usd`: a cap on the cost of these calls, within the plan's cap.",
		Example: `def compare_answers():
    pairs = judge_pairs(runs, model("anthropic/claude-haiku-4-5"), "The answer is clear and correct.")
    return stats.estimate_win_rate(pairs)`,
		Notes: "The judge never sees the players' names or their reasoning. Orders that disagree are a tie. If a record is invalid, or " +
			"either order has no verdict, `winner` is `None`.",
	}, func(c *call, a struct {
		Records            futureArg
		Model              modelArg
		Criterion, Compare string
		Votes              int
		Context, By        *[]string
		Keep               []string
		BudgetUSD          *float64
	}) (any, error) {
		pairJudge, err := a.Model.newJudge(a.Votes, nil)
		if err != nil {
			return nil, err
		}
		if a.Context != nil {
			pairJudge.Context = append([]string{}, *a.Context...)
		}
		pairing := judge.Pairing{Criterion: a.Criterion, Compare: a.Compare, Keep: a.Keep}
		if a.By != nil {
			pairing.By = append([]string{}, *a.By...)
		}
		if err := a.Records.waitForTable(); errors.Is(err, dispatch.ErrDone) {
			return &tableValue{future: &tableFuture{task: a.Records.future.task}}, nil // a shard continues without the pairs
		} else if err != nil {
			return nil, err
		}
		pairs, err := pairJudge.NewPairs(c.ctx, a.Records.table, pairing)
		if err != nil {
			return nil, err
		}
		return c.judgePairs(pairs, a.BudgetUSD)
	})
}

// judgePairs returns the judged pairs. Their calls continue in the background.
func (c *call) judgePairs(pairs *judge.Pairs, budgetUSD *float64) (*tableValue, error) {
	grading, err := grade.StartGrading(c.ctx, pairs.Table, pairs.Grader)
	if err != nil {
		return nil, err
	}
	dispatcher, task, err := c.addTask()
	if err != nil {
		return nil, err
	}
	handle := submitGrading(dispatcher, task, grading, budgetUSD)
	stderr := task.BindWriter(c.run.GetStderr())
	future := &tableFuture{task: task}
	c.results.TrackPairs(func() *table.Table { return future.table })
	return c.runTask("judge_pairs", future, handle == nil || handle.IsDone(), func() (*table.Table, error) {
		outcome, err := waitForOutcome(grading, handle)
		if err != nil {
			return nil, err
		}
		printPairWarnings(stderr, pairs, outcome)
		return judge.AddWinners(task.Context, outcome.Records)
	})
}

// printPairWarnings prints the counts of unmatched records, ungraded pairs and pairs without context to stderr.
func printPairWarnings(stderr io.Writer, pairs *judge.Pairs, outcome grade.Outcome) {
	if pairs.UnmatchedCount > 0 {
		fmt.Fprintf(stderr, "judge_pairs: left out %s without a second record to compare with\n", textfmt.FormatCount(pairs.UnmatchedCount, "record"))
	}
	if outcome.UngradedCount > 0 {
		fmt.Fprintf(stderr, "judge_pairs: %s ungraded; the first: %s\n", textfmt.FormatCount(outcome.UngradedCount, "pair"), textfmt.TruncateLine(outcome.Reason, 200))
	}
	if outcome.MissingContextCount > 0 {
		fmt.Fprintf(stderr, "judge_pairs: the judge saw no question for %s, whose records share no input; name its columns with context = [...]\n", textfmt.FormatCount(outcome.MissingContextCount, "pair"))
	}
}
