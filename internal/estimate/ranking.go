package estimate

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"math"
	"slices"

	"evalsh/internal/stats"
	"evalsh/internal/table"
	"evalsh/internal/textfmt"
)

// maxPlayers limits the size of the dense matrices of a fit.
const maxPlayers = 2000

// FitBradleyTerry returns a row for each player of t, with its log strength and range of ranks. Each set of connected
// players is fitted separately, and its rows are sorted by descending strength.
func FitBradleyTerry(ctx context.Context, t *table.Table, o PairOptions) (*table.Table, error) {
	pairs, err := readPairTable(ctx, t)
	if err != nil {
		return nil, err
	}
	if len(pairs.players) > maxPlayers {
		return nil, fmt.Errorf("pairs: got %d players, expected at most %d; filter the table with where()", len(pairs.players), maxPlayers)
	}
	f, err := readPairFrame(ctx, t, pairs.scores, o)
	if err != nil {
		return nil, err
	}
	return f.partition.tabulateGroups(ctx, func(rows []int) ([]table.Dict, error) {
		if err := f.partition.checkModels(rows); err != nil {
			return nil, err
		}
		return newTournament(f, pairs, rows).rankPlayers(ctx)
	})
}

// tournament contains the pairs of one by group.
type tournament struct {
	games   []stats.Game
	players map[int]*playerRanking // by index in pairTable.players
	level   float64
	unit    string // what a cluster is
}

// playerRanking contains the results of one player.
type playerRanking struct {
	outcomeCounts
	name      any
	lostCount int // of pairs without a verdict
	clusters  map[int]bool

	strength                             stats.Inference
	component, rank, bestRank, worstRank any // nil if the player has no games
	warnings                             []string
}

func newTournament(f *frame, pairs *pairTable, rows []int) *tournament {
	t := &tournament{players: map[int]*playerRanking{}, level: f.options.Level, unit: "pair"}
	getCluster := func(row int) int { return row }
	if !f.clusters.isColumnAbsent() {
		t.unit, getCluster = "cluster", f.clusters.getCode
	} else if !f.items.isColumnAbsent() {
		t.unit, getCluster = "item", f.items.getCode
	}
	for _, row := range rows {
		sides := pairs.sides[row]
		score := f.outcomes.values[row]
		for side, index := range sides {
			if t.players[index] == nil {
				t.players[index] = &playerRanking{name: pairs.players[index], clusters: map[int]bool{}}
			}
			player := t.players[index]
			if !math.IsNaN(score) {
				player.addScore([2]float64{score, 1 - score}[side])
				player.clusters[getCluster(row)] = true
			} else if f.outcomes.flags[row]&flagExcluded == 0 {
				player.lostCount++
			}
		}
		if !math.IsNaN(score) {
			t.games = append(t.games, stats.Game{LeftIndex: sides[0], RightIndex: sides[1], Score: score, Cluster: getCluster(row)})
		}
	}
	return t
}

func (t *tournament) rankPlayers(ctx context.Context) (rows []table.Dict, err error) {
	components := stats.FindComponents(t.games)
	for i, members := range components {
		standings, err := t.fitComponent(ctx, members)
		if err != nil {
			return nil, err
		}
		for _, player := range standings {
			player.component = i + 1
			if len(components) > 1 {
				player.warnings = append(player.warnings, fmt.Sprintf("no pair connects the %d components, so strength and rank hold only within component %d", len(components), i+1))
			}
			rows = append(rows, t.buildRow(player))
		}
	}
	for _, index := range slices.Sorted(maps.Keys(t.players)) {
		if player := t.players[index]; player.component == nil {
			player.strength = newEmptyInference("none of its pairs has a verdict")
			rows = append(rows, t.buildRow(player))
		}
	}
	return rows, nil
}

// fitComponent sets the strength and ranks of members, which is sorted, and returns their results sorted by rank.
func (t *tournament) fitComponent(ctx context.Context, members []int) (standings []*playerRanking, err error) {
	var games []stats.Game
	for _, game := range t.games {
		if left, isMember := slices.BinarySearch(members, game.LeftIndex); isMember {
			game.LeftIndex = left
			game.RightIndex, _ = slices.BinarySearch(members, game.RightIndex)
			games = append(games, game)
		}
	}
	fit, err := stats.FitBradleyTerry(ctx, len(members), games)
	if err != nil {
		return nil, err
	}
	for i, index := range members {
		player := t.players[index]
		player.strength = fit.GetStrength(i)
		player.bestRank, player.worstRank = fit.ComputeRankRange(i, t.level)
		switch {
		case fit.IsUnbeaten[i]:
			player.warnings = []string{"it is unbeaten, alone or in a group, so its strength is penalized and has no upper limit"}
		case fit.IsWinless[i]:
			player.warnings = []string{"it is winless, alone or in a group, so its strength is penalized and has no lower limit"}
		case fit.IsPenalized:
			player.warnings = []string{"some players are unbeaten or winless, so the strengths are penalized"}
		}
		standings = append(standings, player)
	}
	// Strengths that differ only by rounding error share a rank.
	roundStrength := func(player *playerRanking) float64 { return math.Round(1e7 * player.strength.Estimate) }
	slices.SortStableFunc(standings, func(a, b *playerRanking) int { return cmp.Compare(roundStrength(b), roundStrength(a)) })
	for i, player := range standings {
		player.rank = i + 1
		if i > 0 && roundStrength(player) == roundStrength(standings[i-1]) {
			player.rank = standings[i-1].rank
		}
	}
	return standings, nil
}

func (t *tournament) buildRow(player *playerRanking) table.Dict {
	in := player.strength
	finding := "there is no strength"
	if player.rank != nil {
		evidence := formatEvidence(in, t.level, len(player.clusters), t.unit)
		if low, high := in.ComputeInterval(t.level); math.IsInf(high, 1) {
			evidence = fmt.Sprintf("%s interval above %s, %s", textfmt.FormatPercent(t.level), formatNumber(low), textfmt.FormatCount(len(player.clusters), t.unit))
		} else if math.IsInf(low, -1) {
			evidence = fmt.Sprintf("%s interval below %s, %s", textfmt.FormatPercent(t.level), formatNumber(high), textfmt.FormatCount(len(player.clusters), t.unit))
		}
		finding = fmt.Sprintf("the log strength is %s (%s), and the rank is %d (%d to %d)", formatNumber(in.Estimate), evidence, player.rank, player.bestRank, player.worstRank)
	}
	warnings := append([]string{in.Note}, player.warnings...)
	if player.lostCount > 0 {
		warnings = append(warnings, textfmt.FormatCount(player.lostCount, "pair")+" without a verdict left out")
	}
	return slices.Concat(
		table.Dict{newEntry(nameColumn, player.name)},
		buildCoreColumns(in, t.level, in.ComputePValue(0), len(player.clusters), t.unit, "bradley-terry"),
		table.Dict{newEntry("rank", player.rank), newEntry("component", player.component)},
		player.buildColumns(),
		table.Dict{newEntry("lost", player.lostCount)},
		buildTextColumns(warnings, finding),
		table.Dict{newEntry("rank_low", player.bestRank), newEntry("rank_high", player.worstRank)},
	)
}
