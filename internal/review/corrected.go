package review

import (
	"context"
	"errors"
	"fmt"
	"math"

	"evalsh/internal/record"
	"evalsh/internal/stats"
	"evalsh/internal/table"
)

// FindArms returns the names of control and treatment, with the defaults of record.ResolveArms for nil.
func (a *Audit) FindArms(ctx context.Context, control, treatment any) (_, _ string, err error) {
	if a.review.Records != nil {
		control, treatment, err = record.FindArms(ctx, a.review.Records, "arm", control, treatment)
	}
	return table.FormatValue(control), table.FormatValue(treatment), err
}

// EstimateCorrected returns the prediction-powered estimate of treatment minus control, which uses the audit sample
// to correct the judge's errors. Cases have equal weight, as in a stratified comparison.
func (a *Audit) EstimateCorrected(control, treatment string, level float64) (*table.Table, error) {
	if err := checkLevel(level); err != nil {
		return nil, err
	}
	if a.Errors == nil {
		return nil, errors.New("the audit sheet is blank or has bad entries; call this once the audit's errors are not None")
	}
	strata, stratumIndexByRun, err := a.review.buildStrata(control, treatment)
	if err != nil {
		return nil, err
	}
	truths := map[*verdict]*bool{}
	for _, s := range a.sample {
		truths[s.verdict] = s.truth
	}
	var judgments []stats.Judgment
	for i, v := range a.review.verdicts {
		if stratum, compared := stratumIndexByRun[v.run]; compared {
			truth := truths[&a.review.verdicts[i]]
			judgments = append(judgments, stats.Judgment{
				Stratum: stratum, IsTreated: v.run.Arm == treatment, Weight: v.run.getWeightFraction(v.criterion.name),
				HasPassed: v.judge, IsAudited: truth != nil, HasPassedAudit: truth != nil && *truth,
			})
		}
	}
	in := stats.PredictionPowered(strata, judgments)
	low, high := in.ComputeInterval(level)
	var note any
	if in.Note != "" {
		note = in.Note
	}
	return buildTable([][]any{{
		replaceNaN(in.Estimate), replaceNaN(low), replaceNaN(high), replaceNaN(in.SE), len(stratumIndexByRun), "run", "prediction-powered", level,
		stats.StratifiedT(strata).Estimate, a.Graded, note,
	}}, "estimate", "low", "high", "se", "n", "unit", "method", "level", "uncorrected", "audited", "note")
}

func replaceNaN(x float64) any {
	if math.IsNaN(x) {
		return nil
	}
	return x
}

// buildStrata returns the judged scores of each case that has both arms, and the stratum index of each of their runs.
func (r *Review) buildStrata(control, treatment string) (strata []stats.Stratum, stratumIndexByRun map[*run]int, err error) {
	stratumIndexByRun = map[*run]int{}
	for _, runs := range groupByCase(r.runs) {
		scores := map[string][]float64{}
		for _, run := range runs {
			score, err := record.ComputeScore(run.judgments)
			if err != nil {
				return nil, nil, fmt.Errorf("%s: %w", run.runKey, err)
			}
			scores[run.Arm] = append(scores[run.Arm], score)
		}
		if scores[control] == nil || scores[treatment] == nil {
			continue
		}
		for _, run := range runs {
			if run.Arm == control || run.Arm == treatment {
				stratumIndexByRun[run] = len(strata)
			}
		}
		strata = append(strata, stats.Stratum{Control: scores[control], Treatment: scores[treatment]})
	}
	if strata == nil || control == treatment {
		return nil, nil, fmt.Errorf("no case has runs in two arms %q and %q; set control and treatment", control, treatment)
	}
	return strata, stratumIndexByRun, nil
}

// getWeightFraction returns the weight of criterion name as a fraction of the run's total scored weight.
func (r *run) getWeightFraction(name string) float64 {
	var total float64
	for _, j := range r.judgments {
		if j.IsScored {
			total += j.Weight
		}
	}
	return r.getJudgment(name).Weight / total
}
