package stats

import (
	"context"
	"errors"
	"math"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
)

// Game is one comparison of two different players, which are numbered from 0.
type Game struct {
	LeftIndex, RightIndex int
	Score                 float64 // of LeftIndex: 1 for a win, 0.5 for a tie, 0 for a loss
	Cluster               int     // games in different clusters are independent
}

// BradleyTerry is a fit of the model P(i beats j) = 1 / (1 + exp(strength[j] − strength[i])), with strengths that sum
// to zero.
type BradleyTerry struct {
	// IsPenalized is true if the likelihood has no maximum, because some players never lost to or tied with the rest.
	IsPenalized bool
	// IsUnbeaten and IsWinless mark the players whose strength the games do not bound above, and below.
	IsUnbeaten, IsWinless []bool

	strengths  []float64
	covariance mat.Dense
	// clusterCounts contains the effective number of clusters in which each player appears.
	clusterCounts []float64
}

// FitBradleyTerry fits the strengths by maximum likelihood, with a tie as half a win. games must connect all
// playerCount players; see FindComponents. Where the maximum does not exist, it adds the ties of penalizeSeparation.
func FitBradleyTerry(ctx context.Context, playerCount int, games []Game) (*BradleyTerry, error) {
	fit := &BradleyTerry{strengths: make([]float64, playerCount)}
	matchups := sumMatchups(games)
	fit.penalizeSeparation(matchups)
	inverse, err := fit.maximizeLikelihood(ctx, matchups)
	if err != nil {
		return nil, err
	}
	fit.estimateCovariance(games, matchups, inverse)
	return fit, nil
}

// matchup contains the totals of the games between two players.
type matchup struct {
	leftIndex, rightIndex int
	score, gameCount      float64 // score is that of the player at leftIndex
}

func sumMatchups(games []Game) (matchups []matchup) {
	indices := map[[2]int]int{}
	for _, game := range games {
		if game.LeftIndex > game.RightIndex {
			game = Game{LeftIndex: game.RightIndex, RightIndex: game.LeftIndex, Score: 1 - game.Score}
		}
		index, isKnown := indices[[2]int{game.LeftIndex, game.RightIndex}]
		if !isKnown {
			index = len(matchups)
			indices[[2]int{game.LeftIndex, game.RightIndex}] = index
			matchups = append(matchups, matchup{leftIndex: game.LeftIndex, rightIndex: game.RightIndex})
		}
		matchups[index].score += game.Score
		matchups[index].gameCount++
	}
	return matchups
}

func (fit *BradleyTerry) predictWin(left, right int) float64 {
	return 1 / (1 + math.Exp(fit.strengths[right]-fit.strengths[left]))
}

// addContrast adds weight × x xᵀ to matrix, where x is 1 at left and −1 at right.
func addContrast(matrix *mat.SymDense, left, right int, weight float64) {
	matrix.SetSym(left, left, matrix.At(left, left)+weight)
	matrix.SetSym(right, right, matrix.At(right, right)+weight)
	matrix.SetSym(left, right, matrix.At(left, right)-weight)
}

// getContrastVariance returns xᵀ matrix x, where x is 1 at left and −1 at right.
func getContrastVariance(matrix mat.Matrix, left, right int) float64 {
	return matrix.At(left, left) + matrix.At(right, right) - 2*matrix.At(left, right)
}

// maximizeLikelihood sets fit.strengths by damped Newton iterations, and returns a generalized inverse of the
// information matrix.
func (fit *BradleyTerry) maximizeLikelihood(ctx context.Context, matchups []matchup) (*mat.SymDense, error) {
	const maxIterations, tolerance = 200, 1e-9
	playerCount := len(fit.strengths)
	for range maxIterations {
		if ctx.Err() != nil {
			return nil, context.Cause(ctx)
		}
		// A constant added to every entry makes the information invertible, and keeps the sum of each step at zero.
		entries := make([]float64, playerCount*playerCount)
		floats.AddConst(1/float64(playerCount), entries)
		information := mat.NewSymDense(playerCount, entries)
		gradient := make([]float64, playerCount)
		for _, m := range matchups {
			p := fit.predictWin(m.leftIndex, m.rightIndex)
			gradient[m.leftIndex] += m.score - m.gameCount*p
			gradient[m.rightIndex] -= m.score - m.gameCount*p
			addContrast(information, m.leftIndex, m.rightIndex, m.gameCount*p*(1-p))
		}
		var cholesky mat.Cholesky
		var step mat.VecDense
		if !cholesky.Factorize(information) || cholesky.SolveVecTo(&step, mat.NewVecDense(playerCount, gradient)) != nil {
			break
		}
		maxChange := 0.0
		for _, m := range matchups {
			maxChange = max(maxChange, math.Abs(step.AtVec(m.leftIndex)-step.AtVec(m.rightIndex)))
		}
		if maxChange < tolerance {
			inverse := new(mat.SymDense)
			return inverse, cholesky.InverseTo(inverse)
		}
		// The curvature grows by at most a factor of exp(change), so a step of this size cannot lower the likelihood.
		floats.AddScaled(fit.strengths, math.Log1p(maxChange)/maxChange, step.RawVector().Data)
	}
	return nil, errors.New("the strengths did not converge; compare players of more similar strength")
}

// GetStrength returns the inference on the strength of player. The limit on an unbounded side is infinite.
func (fit *BradleyTerry) GetStrength(player int) Inference {
	in := inferWald(fit.strengths[player], fit.covariance.At(player, player), fit.clusterCounts[player])
	if bounds := in.computeBounds; bounds != nil {
		in.computeBounds = func(tail float64) (float64, float64) {
			low, high := bounds(tail)
			if fit.IsWinless[player] {
				low = math.Inf(-1)
			}
			if fit.IsUnbeaten[player] {
				high = math.Inf(1)
			}
			return low, high
		}
	}
	return in
}

// ComputeRankRange returns the best and worst rank of player at level, where 1 is the strongest. It tests the player
// against each of the others, with Bonferroni's correction.
func (fit *BradleyTerry) ComputeRankRange(player int, level float64) (best, worst int) {
	playerCount := len(fit.strengths)
	best, worst = 1, playerCount
	for other := range playerCount {
		if other == player {
			continue
		}
		difference := fit.strengths[player] - fit.strengths[other]
		in := inferWald(difference, getContrastVariance(&fit.covariance, player, other), min(fit.clusterCounts[player], fit.clusterCounts[other]))
		isSignificant := in.ComputePValue(0)*float64(playerCount-1) < 1-level
		if isSignificant && difference > 0 {
			worst--
		} else if isSignificant {
			best++
		}
	}
	return best, worst
}

// inferWald returns Student's interval for an estimate whose variance comes from clusterCount effective clusters.
func inferWald(estimate, variance, clusterCount float64) Inference {
	if clusterCount <= 1 {
		return NewUndefinedInference(estimate, tooFewUnitsNote)
	}
	se := math.Sqrt(variance)
	return waldInterval{estimate, se, max(1, clusterCount-1)}.newInference(estimate, se)
}
