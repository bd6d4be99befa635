package stats

import (
	"slices"

	"gonum.org/v1/gonum/graph/simple"
	"gonum.org/v1/gonum/graph/topo"
)

// FindComponents returns the sets of players that games connect, directly or through other players. Each set is
// sorted, and the sets are in the order of their first players. A player without games is in no set.
func FindComponents(games []Game) (components [][]int) {
	opponents := simple.NewUndirectedGraph()
	for _, m := range sumMatchups(games) {
		opponents.SetEdge(simple.Edge{F: simple.Node(m.leftIndex), T: simple.Node(m.rightIndex)})
	}
	for _, nodes := range topo.ConnectedComponents(opponents) {
		players := make([]int, len(nodes))
		for i, node := range nodes {
			players[i] = int(node.ID())
		}
		slices.Sort(players)
		components = append(components, players)
	}
	slices.SortFunc(components, slices.Compare)
	return components
}

// findTiers returns the tier of each player, and the size of each tier. A tier is a strongly connected component of
// the graph in which a player points to those that it beat or tied with.
func findTiers(playerCount int, matchups []matchup) (tiers, sizes []int) {
	wins := simple.NewDirectedGraph()
	for _, m := range matchups {
		if m.score > 0 {
			wins.SetEdge(simple.Edge{F: simple.Node(m.leftIndex), T: simple.Node(m.rightIndex)})
		}
		if m.score < m.gameCount {
			wins.SetEdge(simple.Edge{F: simple.Node(m.rightIndex), T: simple.Node(m.leftIndex)})
		}
	}
	tiers = make([]int, playerCount)
	for tier, nodes := range topo.TarjanSCC(wins) {
		sizes = append(sizes, len(nodes))
		for _, node := range nodes {
			tiers[node.ID()] = tier
		}
	}
	return tiers, sizes
}

// penalizeSeparation adds fractional ties to the matchups between tiers, at most one tie in total for each player,
// so that the likelihood has a maximum. It marks the players of a tier that no other tier beat, or that beat no other,
// unless that tier has most of the players and so defines the origin.
func (fit *BradleyTerry) penalizeSeparation(matchups []matchup) {
	playerCount := len(fit.strengths)
	tiers, sizes := findTiers(playerCount, matchups)
	isWithinTier := func(m matchup) bool { return tiers[m.leftIndex] == tiers[m.rightIndex] }
	opponentCounts := countOpponents(playerCount, slices.DeleteFunc(slices.Clone(matchups), isWithinTier))
	hasLost, hasWon := make([]bool, len(sizes)), make([]bool, len(sizes))
	for i, m := range matchups {
		if isWithinTier(m) {
			continue
		}
		winner, loser := m.leftIndex, m.rightIndex
		if m.score == 0 {
			winner, loser = loser, winner
		}
		hasWon[tiers[winner]] = true
		hasLost[tiers[loser]] = true
		tieCount := 1 / max(opponentCounts[m.leftIndex], opponentCounts[m.rightIndex])
		matchups[i].score += tieCount / 2
		matchups[i].gameCount += tieCount
	}
	fit.IsPenalized = len(sizes) > 1
	for _, tier := range tiers {
		isMinority := 2*sizes[tier] <= playerCount
		fit.IsUnbeaten = append(fit.IsUnbeaten, isMinority && !hasLost[tier])
		fit.IsWinless = append(fit.IsWinless, isMinority && !hasWon[tier])
	}
}
