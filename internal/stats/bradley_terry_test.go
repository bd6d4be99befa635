package stats

import (
	"context"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat/distuv"
)

// drawGameScore returns the score of a game whose mean is winRate, from a standard normal z. tieShare is the
// probability of a tie as a fraction of the largest that winRate allows.
func drawGameScore(z, winRate, tieShare float64) float64 {
	halfTieRate := tieShare * min(winRate, 1-winRate)
	switch u := distuv.UnitNormal.CDF(z); {
	case u < winRate-halfTieRate:
		return 1
	case u < winRate+halfTieRate:
		return 0.5
	}
	return 0
}

// newWinRateScenario returns one matchup. The judge's biases are means of the same kind: the position bias averages
// two such scores, as repeats do.
func newWinRateScenario(l latentLayout, winRate, tieShare float64) designScenario {
	return designScenario{fmt.Sprintf("%+v, win rate %v, tie share %v", l, winRate, tieShare), func(rng *rand.Rand, unitCount int) map[string][]estimand {
		runs, clusters := l.drawRuns(rng, 1, unitCount)
		const firstAdvantage = 0.04
		scores := computeItemMeans(runs[0], clusters, func(z float64) float64 { return drawGameScore(z, winRate, tieShare) })
		firstScores := computeItemMeans(runs[0], clusters, func(z float64) float64 {
			return (drawGameScore(z, winRate+firstAdvantage, tieShare) + 1 - drawGameScore(z, winRate-firstAdvantage, tieShare)) / 2
		})
		return map[string][]estimand{
			"win rate, length bias": {{AdaptiveMean(scores, unitScale), winRate}},
			"position bias":         {{AdaptiveMean(firstScores, unitScale), 0.5 + firstAdvantage}},
		}
	}}
}

// drawTournament returns games between players with strengths. On each item, every two players meet with probability
// density, and the games of a player are correlated through the quality of its answer.
func drawTournament(rng *rand.Rand, strengths []float64, itemCount int, density, tieShare float64) (games []Game) {
	qualities := make([]float64, len(strengths))
	for item := range itemCount {
		for i := range qualities {
			qualities[i] = rng.NormFloat64()
		}
		for right := range strengths {
			for left := range right {
				if rng.Float64() < density {
					winRate := 1 / (1 + math.Exp(strengths[right]-strengths[left]))
					games = append(games, Game{left, right, drawGameScore((qualities[right]-qualities[left])/math.Sqrt2, winRate, tieShare), item})
				}
			}
		}
	}
	return games
}

// newRankingScenario returns connected tournaments of players whose strengths are evenly spaced from spread to −spread.
func newRankingScenario(playerCount int, spread, density, tieShare float64) designScenario {
	strengths := floats.Span(make([]float64, playerCount), spread, -spread)
	name := fmt.Sprintf("%d players, spread %v, density %v, tie share %v", playerCount, spread, density, tieShare)
	return designScenario{name, func(rng *rand.Rand, unitCount int) map[string][]estimand {
		var games []Game
		for len(games) == 0 || len(FindComponents(games)[0]) < playerCount {
			games = drawTournament(rng, strengths, unitCount, density, tieShare)
		}
		fit, err := FitBradleyTerry(context.Background(), playerCount, games)
		if err != nil {
			panic(err)
		}
		middle := playerCount / 2
		rankRange := Inference{computeBounds: func(tail float64) (float64, float64) {
			best, worst := fit.ComputeRankRange(middle, 1-2*tail)
			return float64(best), float64(worst)
		}}
		return map[string][]estimand{
			"highest strength": {{fit.GetStrength(0), strengths[0]}},
			"middle strength":  {{fit.GetStrength(middle), strengths[middle]}},
			"range of ranks":   {{rankRange, float64(middle + 1)}},
		}
	}}
}

func TestPairwise_CoversOnGrid(t *testing.T) {
	t.Parallel()
	var scenarios []designScenario
	for _, tieShare := range []float64{0, 0.6} {
		for _, l := range latentLayouts {
			scenarios = append(scenarios, newWinRateScenario(l, 0.5, tieShare), newWinRateScenario(l, 0.7, tieShare), newWinRateScenario(l, 0.95, tieShare))
		}
		for _, spread := range []float64{0.01, 0.7, 2} {
			scenarios = append(scenarios, newRankingScenario(2, spread, 1, tieShare), newRankingScenario(4, spread, 1, tieShare), newRankingScenario(8, spread, 0.2, tieShare))
		}
	}
	checkDesignGrid(t, scenarios)
}

func TestFitBradleyTerry_SolvesLikelihoodEquations(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 2))
	for range 200 {
		strengths := floats.Span(make([]float64, 2+rng.IntN(6)), 8*rng.Float64(), 0)
		games := drawTournament(rng, strengths, 1+rng.IntN(30), 1, rng.Float64())
		fit, err := FitBradleyTerry(t.Context(), len(strengths), games)
		if err != nil {
			t.Fatal(err)
		}
		// At the maximum, each player's expected score equals its observed score. A penalty adds at most half a point.
		residuals := make([]float64, len(strengths))
		for _, game := range games {
			residual := game.Score - 1/(1+math.Exp(fit.strengths[game.RightIndex]-fit.strengths[game.LeftIndex]))
			residuals[game.LeftIndex] += residual
			residuals[game.RightIndex] -= residual
		}
		tolerance := 1e-6
		if fit.IsPenalized {
			tolerance = 0.5
		}
		if !(slices.Max(residuals) <= tolerance && -slices.Min(residuals) <= tolerance && math.Abs(floats.Sum(fit.strengths)) < 1e-9) {
			t.Fatalf("got strengths %v with residuals %v, expected a sum of 0 and residuals within %v", fit.strengths, residuals, tolerance)
		}
	}
}

func TestFitBradleyTerry_ConvergesOnLongUnbeatenChain(t *testing.T) {
	const playerCount, gameCount = 40, 500
	var games []Game
	for player := range playerCount - 1 {
		for item := range gameCount {
			games = append(games, Game{player, player + 1, 1, item})
		}
	}
	fit, err := FitBradleyTerry(t.Context(), playerCount, games)
	if err != nil {
		t.Fatal(err)
	}
	if got, expected := fit.strengths[0]-fit.strengths[1], math.Log((gameCount+0.25)/0.25); math.Abs(got-expected) > 1e-6 {
		t.Errorf("got a difference of %v, expected %v", got, expected)
	}
}
