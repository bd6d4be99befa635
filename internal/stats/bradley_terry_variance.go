package stats

import (
	"cmp"
	"slices"

	"gonum.org/v1/gonum/mat"
)

// estimateCovariance sets the cluster-robust (sandwich) covariance of the strengths, given the inverse information.
// Two small-sample corrections are calibrated by TestPairwise_CoversOnGrid: residuals are inflated as by a jackknife, and
// each player receives a quarter of the variance of one unobserved game that the weaker player wins.
func (fit *BradleyTerry) estimateCovariance(games []Game, matchups []matchup, inverse *mat.SymDense) {
	playerCount := len(fit.strengths)
	clusters := splitClusters(games)
	fit.clusterCounts = countEffectiveClusters(playerCount, clusters)
	scatter := mat.NewSymDense(playerCount, nil)
	residuals := make([]float64, playerCount)
	for _, cluster := range clusters {
		for _, game := range cluster {
			residual := fit.computeJackknifeResidual(game, inverse)
			residuals[game.LeftIndex] += residual
			residuals[game.RightIndex] -= residual
		}
		players := slices.Compact(listAppearances(cluster))
		for i, a := range players {
			for _, b := range players[i:] {
				scatter.SetSym(a, b, scatter.At(a, b)+residuals[a]*residuals[b])
			}
			residuals[a] = 0
		}
	}
	opponentCounts := countOpponents(playerCount, matchups)
	for _, m := range matchups {
		addContrast(scatter, m.leftIndex, m.rightIndex, 0.25/min(opponentCounts[m.leftIndex], opponentCounts[m.rightIndex]))
	}
	fit.covariance.Product(inverse, scatter, inverse)
}

// computeJackknifeResidual approximates the residual of game under a fit without its cluster. The leverage of the
// cluster is at least that of the game, and at least its average share of the players' games.
func (fit *BradleyTerry) computeJackknifeResidual(game Game, inverse *mat.SymDense) float64 {
	const maxLeverage = 0.9
	p := fit.predictWin(game.LeftIndex, game.RightIndex)
	gameLeverage := p * (1 - p) * getContrastVariance(inverse, game.LeftIndex, game.RightIndex)
	clusterShare := 1 / min(fit.clusterCounts[game.LeftIndex], fit.clusterCounts[game.RightIndex])
	return (game.Score - p) / (1 - min(maxLeverage, max(gameLeverage, clusterShare)))
}

// splitClusters returns the games of each cluster.
func splitClusters(games []Game) (clusters [][]Game) {
	games = slices.Clone(games)
	slices.SortStableFunc(games, func(a, b Game) int { return cmp.Compare(a.Cluster, b.Cluster) })
	start := 0
	for end := 1; end <= len(games); end++ {
		if end == len(games) || games[end].Cluster != games[start].Cluster {
			clusters = append(clusters, games[start:end])
			start = end
		}
	}
	return clusters
}

// listAppearances returns both players of each game, sorted.
func listAppearances(games []Game) []int {
	players := make([]int, 0, 2*len(games))
	for _, game := range games {
		players = append(players, game.LeftIndex, game.RightIndex)
	}
	slices.Sort(players)
	return players
}

// countEffectiveClusters returns Kish's (Σ n)² / Σ n² for each player, where n is its number of games in a cluster.
func countEffectiveClusters(playerCount int, clusters [][]Game) []float64 {
	totals, squares, counts := make([]float64, playerCount), make([]float64, playerCount), make([]float64, playerCount)
	for _, cluster := range clusters {
		appearances := listAppearances(cluster)
		for _, player := range appearances {
			counts[player]++
		}
		for _, player := range slices.Compact(appearances) {
			totals[player] += counts[player]
			squares[player] += counts[player] * counts[player]
			counts[player] = 0
		}
	}
	for player, total := range totals {
		counts[player] = total * total / squares[player]
	}
	return counts
}

func countOpponents(playerCount int, matchups []matchup) []float64 {
	counts := make([]float64, playerCount)
	for _, m := range matchups {
		counts[m.leftIndex]++
		counts[m.rightIndex]++
	}
	return counts
}
