package estimate

import (
	"context"
	"fmt"
	"math"
	"slices"

	"evalsh/internal/record"
	"evalsh/internal/table"
)

// pairTable is a table of pairs, decoded into slices that are indexed by row.
type pairTable struct {
	players []any    // in order of first appearance
	sides   [][2]int // the indices in players of the left and the right player
	scores  []float64
}

// readPairTable reads the columns left, right and winner of t.
func readPairTable(ctx context.Context, t *table.Table) (*pairTable, error) {
	if _, err := t.GetColumns([]string{record.LeftColumn, record.RightColumn, record.WinnerColumn}); err != nil {
		return nil, fmt.Errorf("pairs: %w; expected a result of judge_pairs, or a table with the columns left, right and winner", err)
	}
	var keys [2]key
	var indicesByCode [2][]int
	for side, column := range []string{record.LeftColumn, record.RightColumn} {
		var err error
		if keys[side], err = readNonNullKey(ctx, t, column); err != nil {
			return nil, err
		}
	}
	pairs := &pairTable{sides: make([][2]int, t.Len())}
	indicesByName := map[any]int{}
	for row := range pairs.sides {
		for side, column := range []string{record.LeftColumn, record.RightColumn} {
			code := keys[side].getCode(row)
			if code == len(indicesByCode[side]) {
				name := getCellValue(t, column, row)
				if _, isKnown := indicesByName[normalizeLabel(name)]; !isKnown {
					indicesByName[normalizeLabel(name)] = len(pairs.players)
					pairs.players = append(pairs.players, name)
				}
				indicesByCode[side] = append(indicesByCode[side], indicesByName[normalizeLabel(name)])
			}
			pairs.sides[row][side] = indicesByCode[side][code]
		}
		if pairs.sides[row][0] == pairs.sides[row][1] {
			return nil, fmt.Errorf("pairs: got %s as both left and right in row %d, expected two different players", quoteCellValue(t, record.LeftColumn, row), row)
		}
	}
	var err error
	pairs.scores, err = readLeftScores(ctx, t, record.WinnerColumn)
	return pairs, err
}

var leftScoresByWinner = map[any]float64{record.LeftColumn: 1, record.Tie: 0.5, record.RightColumn: 0, nil: math.NaN(), "": math.NaN()}

// readLeftScores returns the left player's score in each row according to column, or NaN where there is no verdict.
func readLeftScores(ctx context.Context, t *table.Table, column string) ([]float64, error) {
	if !t.HasColumn(column) {
		return slices.Repeat([]float64{math.NaN()}, t.Len()), nil
	}
	winners, err := readKey(ctx, t, column)
	if err != nil {
		return nil, err
	}
	var scoresByCode []float64
	for _, row := range winners.FirstRows {
		score, isVerdict := leftScoresByWinner[normalizeLabel(getCellValue(t, column, row))]
		if !isVerdict {
			return nil, fmt.Errorf(`%s: got %s in row %d, expected "left", "right", "tie" or None`, column, quoteCellValue(t, column, row), row)
		}
		scoresByCode = append(scoresByCode, score)
	}
	scores := make([]float64, t.Len())
	for row := range scores {
		scores[row] = scoresByCode[winners.getCode(row)]
	}
	return scores, nil
}

// PairOptions contains the arguments of the statistics on a table of pairs, which are as in Options.
type PairOptions struct {
	By, Pool []string
	Level    float64
	Cluster  string
}

// readPairFrame returns the frame of t with the given scores, which retains scores.
func readPairFrame(ctx context.Context, t *table.Table, scores []float64, pairOptions PairOptions) (*frame, error) {
	o := NewDefaultOptions().Options
	o.By, o.Pool, o.Level, o.Cluster = pairOptions.By, pairOptions.Pool, pairOptions.Level, pairOptions.Cluster
	o.Value = record.WinnerColumn
	o.Scale = &[2]float64{0, 1}
	t, err := t.WithColumn(o.Value, table.FromFloats(scores))
	if err != nil {
		return nil, err
	}
	return readFrame(ctx, t, o, layout{itemColumn: getItemColumn(t), allowsUnnumberedRuns: true})
}
