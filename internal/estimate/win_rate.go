package estimate

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"

	"evalsh/internal/record"
	"evalsh/internal/stats"
	"evalsh/internal/suggest"
	"evalsh/internal/table"
	"evalsh/internal/textfmt"
)

// The columns that identify a win rate, which is that of the name against the opponent.
const nameColumn, opponentColumn = "name", "opponent"

// EstimateWinRate returns the win rate in each matchup of t, with a tie as half a win and repeats averaged by item.
// The player baseline is always the opponent; if it is nil, so is a player named "control". In other matchups, the
// opponent is the right player of the first row.
func EstimateWinRate(ctx context.Context, t *table.Table, o PairOptions, baseline any) (*table.Table, error) {
	pairs, err := readPairTable(ctx, t)
	if err != nil {
		return nil, err
	}
	diagnostics, err := readJudgeDiagnostics(ctx, t, pairs.scores)
	if err != nil {
		return nil, err
	}
	if err := pairs.orientRows(baseline); err != nil {
		return nil, err
	}
	for side, name := range []string{nameColumn, opponentColumn} {
		if slices.Contains(o.By, name) || o.Cluster == name {
			return nil, fmt.Errorf("by, cluster: got %q, which is also a column of the result; rename it first", name)
		}
		if t, err = pairs.addPlayerColumn(t, name, side); err != nil {
			return nil, err
		}
	}
	o.By = slices.Concat(o.By, []string{nameColumn, opponentColumn})
	f, err := readPairFrame(ctx, t, pairs.scores, o)
	if err != nil {
		return nil, err
	}
	return f.partition.tabulateGroups(ctx, func(rows []int) ([]table.Dict, error) {
		g, err := f.buildGroup(rows)
		if err != nil {
			return nil, err
		}
		sides := pairs.sides[rows[0]]
		name := fmt.Sprintf("the win rate of %s against %s", table.FormatValue(pairs.players[sides[0]]), table.FormatValue(pairs.players[sides[1]]))
		row, err := g.computeMeanRow(ctx, itemMean{name: name, scale: g.scale, reduceRuns: stats.ComputeMean, referenceValue: new(0.5)})
		if err != nil {
			return nil, err
		}
		return []table.Dict{append(diagnostics.insertColumns(g, row), g.countOutcomes()...)}, nil
	})
}

// orientRows swaps the sides of rows so that each matchup has one orientation, as EstimateWinRate describes.
func (pairs *pairTable) orientRows(baseline any) error {
	label := cmp.Or[any](normalizeLabel(baseline), record.Control)
	baselineIndex := slices.IndexFunc(pairs.players, func(player any) bool { return normalizeLabel(player) == label })
	if baseline != nil && baselineIndex < 0 {
		var names []string
		for _, player := range pairs.players {
			names = append(names, table.FormatValue(player))
		}
		return fmt.Errorf("control: %w", suggest.NewUnknownError("player", table.FormatValue(baseline), names))
	}
	isChosen := map[[2]int]bool{}
	for row, sides := range pairs.sides {
		swapped := [2]int{sides[1], sides[0]}
		if sides[0] == baselineIndex || isChosen[swapped] {
			pairs.sides[row] = swapped
			pairs.scores[row] = 1 - pairs.scores[row]
		}
		isChosen[pairs.sides[row]] = true
	}
	return nil
}

// addPlayerColumn returns t with the column name set to each row's player on side.
func (pairs *pairTable) addPlayerColumn(t *table.Table, name string, side int) (*table.Table, error) {
	players := make([]any, len(pairs.sides))
	for row, sides := range pairs.sides {
		players[row] = pairs.players[sides[side]]
	}
	column, err := table.FromValues(players)
	if err != nil {
		return nil, err
	}
	return t.WithColumn(name, column)
}

// countOutcomes returns the columns wins, ties and losses of g's pairs.
func (g *group) countOutcomes() table.Dict {
	var counts outcomeCounts
	for _, row := range g.rows {
		counts.addScore(g.outcomes.values[row])
	}
	return counts.buildColumns()
}

// outcomeCounts contains the results of one player.
type outcomeCounts struct{ winCount, tieCount, lossCount int }

// addScore counts a score of 1, 0.5 or 0, and ignores NaN.
func (c *outcomeCounts) addScore(score float64) {
	switch score {
	case 1:
		c.winCount++
	case 0.5:
		c.tieCount++
	case 0:
		c.lossCount++
	}
}

func (c *outcomeCounts) buildColumns() table.Dict {
	return table.Dict{newEntry("wins", c.winCount), newEntry("ties", c.tieCount), newEntry("losses", c.lossCount)}
}

// judgeDiagnostics contains, by row, values from 0 to 1 that describe the judge. NaN is unknown.
type judgeDiagnostics struct {
	agreements   []float64 // 1 if both orders produced the same verdict
	firstScores  []float64 // the mean score of the answer that was shown first
	longerScores []float64 // the score of the longer answer; NaN if the lengths are equal
}

func readJudgeDiagnostics(ctx context.Context, t *table.Table, leftScores []float64) (*judgeDiagnostics, error) {
	readNumbers := func(column string) ([]float64, error) {
		if !t.HasColumn(column) {
			return slices.Repeat([]float64{math.NaN()}, t.Len()), nil
		}
		return t.GetFloats(ctx, column)
	}
	leftFirst, leftFirstErr := readLeftScores(ctx, t, record.WinnerLeftFirstColumn)
	rightFirst, rightFirstErr := readLeftScores(ctx, t, record.WinnerRightFirstColumn)
	leftLengths, leftErr := readNumbers(record.LeftLengthColumn)
	rightLengths, rightErr := readNumbers(record.RightLengthColumn)
	agreements, agreementsErr := readNumbers(record.ConsistentColumn)
	if err := cmp.Or(leftFirstErr, rightFirstErr, leftErr, rightErr, agreementsErr); err != nil {
		return nil, err
	}
	d := &judgeDiagnostics{agreements: agreements}
	for row, leftScore := range leftScores {
		longerScore := math.NaN()
		if leftLengths[row] > rightLengths[row] {
			longerScore = leftScore
		} else if leftLengths[row] < rightLengths[row] {
			longerScore = 1 - leftScore
		}
		d.longerScores = append(d.longerScores, longerScore)
		d.firstScores = append(d.firstScores, (leftFirst[row]+1-rightFirst[row])/2)
	}
	return d, nil
}

// insertColumns inserts the judge's consistency and biases in g before the note of row, and states them in its summary.
func (d *judgeDiagnostics) insertColumns(g *group, row table.Dict) table.Dict {
	var clauses string
	consistency := g.inferPairMean(d.agreements).Estimate
	columns := table.Dict{newEntry("consistency", consistency)}
	if !math.IsNaN(consistency) {
		clauses = fmt.Sprintf(" The two orders agree on %s of the pairs.", textfmt.FormatPercent(math.Round(100*consistency)/100))
	}
	for _, bias := range []struct {
		column, subject string
		scores          []float64
	}{{"position_bias", "The answer shown first", d.firstScores}, {"length_bias", "The longer answer", d.longerScores}} {
		in := g.inferPairMean(bias.scores)
		low, high := in.ComputeInterval(g.options.Level)
		columns = append(columns, newEntry(bias.column, in.Estimate-0.5), newEntry(bias.column+"_low", low-0.5), newEntry(bias.column+"_high", high-0.5))
		if low > 0.5 || high < 0.5 {
			clauses += fmt.Sprintf(" %s has a win rate of %s (%s to %s).", bias.subject, formatNumber(in.Estimate), formatNumber(low), formatNumber(high))
		}
	}
	noteIndex := slices.IndexFunc(row, func(e table.Entry) bool { return e.Key == "note" })
	summary := &row[noteIndex+1]
	summary.Value = summary.Value.(string) + clauses
	return slices.Insert(row, noteIndex, columns...)
}

// inferPairMean returns the default interval for the mean over items of values, which is indexed by row. It omits NaN
// and the pairs without a verdict.
func (g *group) inferPairMean(values []float64) stats.Inference {
	u := g.newUnits()
	var runs []float64
	for item := range g.countItems() {
		runs = runs[:0]
		for _, row := range g.getCellRows(item, control) {
			if !math.IsNaN(values[row] + g.outcomes.values[row]) {
				runs = append(runs, values[row])
			}
		}
		if len(runs) > 0 {
			u.addValue(g, item, control, stats.ComputeMean(runs))
		}
	}
	if u.countUnits() == 0 {
		return newEmptyInference("")
	}
	return stats.AdaptiveMean(u.getObservations(control), g.scale)
}
