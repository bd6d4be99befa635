package estimate

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"

	"evalsh/internal/record"
	"evalsh/internal/stats"
	"evalsh/internal/table"
)

// Study describes the records to simulate. Rate and SD are on Scale, and Effect is not read.
type Study struct {
	stats.Design
	Scale [2]float64
	// Lost is the probability that a call fails.
	Lost float64
	// Arms are the names of the control and the treatment.
	Arms [2]string
	// Looks, Margin and Level are as in SequentialOptions. With one look, a study has all of its items.
	Looks  int
	Margin *float64
	Level  float64
}

// Rehearsal configures the number of studies to simulate at each true effect, and the seed.
type Rehearsal struct {
	Effects []float64
	Studies int
	Seed    uint64
}

const maxStudies, maxSimulatedRecords, maxCriteria = 1_000_000, 2_000_000, 1000

func (s Study) checkRanges(r Rehearsal) error {
	checkRange := func(name string, x, low, high float64) error {
		if x < low-tolerance || x > high+tolerance {
			return fmt.Errorf("%s: got %v, expected %v to %v", name, x, low, high)
		}
		return nil
	}
	if width := s.Scale[1] - s.Scale[0]; width <= 0 || math.IsInf(width, 0) {
		return fmt.Errorf("scale: got (%v, %v), expected a finite (low, high) with low below high", s.Scale[0], s.Scale[1])
	}
	if len(r.Effects) == 0 {
		return errors.New("effects: got an empty list, expected the true effects to simulate, such as [0, 0.2]")
	}
	errs := []error{
		checkRange("studies", float64(r.Studies), 1, maxStudies),
		checkRange("items", float64(s.Items), 1, maxSimulatedRecords/2),
		checkRange("repeats", float64(s.Repeats), 1, float64(maxSimulatedRecords/2/max(1, s.Items))),
		checkRange("criteria", float64(s.Criteria), 1, maxCriteria),
		checkRange("cluster_size", float64(s.ClusterSize), 1, float64(s.Items)),
		checkRange("looks", float64(s.Looks), 1, maxLooks),
		checkRange("rate", s.Rate, s.Scale[0], s.Scale[1]),
		checkRange("spread", s.Spread, 0, 0.99), checkRange("interaction", s.Interaction, 0, 1), checkRange("lost", s.Lost, 0, 1),
	}
	for _, effect := range r.Effects {
		errs = append(errs, checkRange("rate + effect", s.Rate+effect, s.Scale[0], s.Scale[1]), s.checkSD(s.Rate+effect))
	}
	return cmp.Or(cmp.Or(errs...), s.checkSD(s.Rate))
}

// checkSD returns an error unless s.SD is 0, or continuous scores with the given mean can have it.
func (s Study) checkSD(mean float64) error {
	minSD := (s.Scale[1] - s.Scale[0]) / 1000
	maxSD := math.Sqrt((mean - s.Scale[0]) * (s.Scale[1] - mean))
	switch {
	case s.SD == 0:
		return nil
	case s.Criteria != 1:
		return fmt.Errorf("criteria: got %d, expected 1 where sd makes the scores continuous", s.Criteria)
	case s.SD < minSD || s.SD >= maxSD:
		return fmt.Errorf("sd: got %v, expected at least %v and below %s for a mean of %v on this scale", s.SD, minSD, formatNumber(maxSD), mean)
	}
	return nil
}

// SimulateStudies calls analyze sequentially on the records of each simulated study, and counts the verdicts at each
// effect. analyze returns a verdict, or a table of one row.
func SimulateStudies(ctx context.Context, s Study, r Rehearsal, analyze func(*table.Table) (any, error)) (*table.Table, error) {
	if err := s.checkRanges(r); err != nil {
		return nil, err
	}
	constantColumns, err := s.buildConstantColumns()
	if err != nil {
		return nil, err
	}
	stopEarly, err := s.newStoppingRule(ctx)
	if err != nil {
		return nil, err
	}
	var verdicts []any
	callCounts := make([]int, len(r.Effects))
	counts := make([]map[any]int, len(r.Effects))
	for i, effect := range r.Effects {
		counts[i] = map[any]int{}
		simulator := s.newSimulator(effect)
		for study := range r.Studies {
			records, err := s.simulateRecords(constantColumns, simulator, rand.New(rand.NewPCG(r.Seed, uint64(study))))
			if err != nil {
				return nil, err
			}
			records, err = stopEarly(records)
			if err != nil {
				return nil, err
			}
			callCounts[i] += records.Len()
			verdict, err := extractVerdict(analyze(records))
			if err != nil {
				return nil, err
			}
			if !slices.Contains(verdicts, verdict) {
				verdicts = append(verdicts, verdict)
			}
			counts[i][verdict]++
			if len(verdicts) > maxVerdicts {
				return nil, fmt.Errorf("the analysis returned more than %d distinct verdicts, expected a small set of labels", maxVerdicts)
			}
			if err := ctx.Err(); err != nil {
				return nil, err
			}
		}
	}
	slices.SortFunc(verdicts, func(a, b any) int { return cmp.Compare(table.FormatValue(a), table.FormatValue(b)) })
	var rows []table.Dict
	for i, effect := range r.Effects {
		for _, verdict := range verdicts {
			studies := float64(r.Studies)
			fraction := float64(counts[i][verdict]) / studies
			rows = append(rows, table.Dict{
				newEntry("effect", effect), newEntry("verdict", verdict), newEntry("share", fraction),
				newEntry("se", math.Sqrt(fraction*(1-fraction)/studies)), newEntry("count", counts[i][verdict]), newEntry("studies", r.Studies),
				newEntry("expected_calls", float64(callCounts[i])/studies),
			})
		}
	}
	return table.FromRows(rows)
}

const maxVerdicts = 100

// newStoppingRule returns a function that reduces a simulated study to the records that its sequential test runs.
func (s Study) newStoppingRule(ctx context.Context) (func(*table.Table) (*table.Table, error), error) {
	if s.Looks == 1 {
		return func(records *table.Table) (*table.Table, error) { return records, nil }, nil
	}
	defaults := NewDefaultOptions()
	options := SequentialOptions{Looks: s.Looks, Margin: s.Margin, Level: s.Level, Lost: defaults.Lost, Empty: defaults.Empty}
	if s.ClusterSize > 1 {
		options.Cluster = "cluster"
	}
	items := make([]int, s.Items)
	for i := range items {
		items[i] = i
	}
	test, err := NewSequentialTest(slices.Collect(slices.Chunk(items, s.ClusterSize)), options)
	return func(all *table.Table) (*table.Table, error) {
		records, _, err := test.RunLooks(ctx, 1, func(items, _ []int) (LookResult, error) {
			rowsPerItem := 2 * s.Repeats
			return LookResult{Records: []*table.Table{all.SliceRows(items[0]*rowsPerItem, (items[len(items)-1]+1)*rowsPerItem)}}, nil
		})
		return records, err
	}, err
}

// extractVerdict returns a scalar result unchanged. For a table it returns the verdict, status or equivalent column,
// or else the position of the interval relative to against, which defaults to zero.
func extractVerdict(result any, err error) (any, error) {
	switch t := result.(type) {
	case nil, bool, string, int64:
		return result, err
	case *table.Table:
		if t.Len() != 1 {
			return nil, fmt.Errorf("the analysis returned a table of %d rows, expected one", t.Len())
		}
		if names := filterColumns(t, []string{"verdict", "status", "equivalent"}); len(names) > 0 {
			return extractVerdict(getCellValue(t, names[0], 0), nil)
		}
		if t.HasColumn("low") && t.HasColumn("high") {
			low, hasLow := toNumber(getCellValue(t, "low", 0))
			high, hasHigh := toNumber(getCellValue(t, "high", 0))
			if !hasLow || !hasHigh {
				return "no interval", nil
			}
			against, _ := toNumber(getCellValue(t, "against", 0))
			return []string{"lower", "no clear difference", "higher"}[getIntervalSign(low-against, high-against)+1], nil
		}
	}
	return nil, errors.New("the analysis must return a string, a bool, None, or a table of one row with verdict, status, or low and high")
}

func (s Study) newSimulator(effect float64) stats.Simulator {
	d, width := s.Design, s.Scale[1]-s.Scale[0]
	d.Rate, d.Effect = (s.Rate-s.Scale[0])/width, effect/width
	d.SD = s.SD / width
	return stats.NewSimulator(d)
}

// buildConstantColumns returns the columns that are the same in every simulated study.
func (s Study) buildConstantColumns() (*table.Table, error) {
	var rows []table.Dict
	for item := range s.Items {
		for _, arm := range s.Arms {
			for repeat := range s.Repeats {
				output := fmt.Sprint("simulated answer ", repeat)
				if s.Identical {
					output = "simulated answer"
				}
				rows = append(rows, table.Dict{
					newEntry("item", fmt.Sprint("item-", item)), newEntry("arm", arm), newEntry("model", "simulated"), newEntry("repeat", repeat),
					newEntry("cluster", item/s.ClusterSize), newEntry("output", output), newEntry(record.ScoreMinColumn, s.Scale[0]), newEntry(record.ScoreMaxColumn, s.Scale[1]),
				})
			}
		}
	}
	return table.FromRows(rows)
}

func (s Study) simulateRecords(constantColumns *table.Table, simulator stats.Simulator, rng *rand.Rand) (*table.Table, error) {
	strata, _ := simulator.SimulateStudy(rng)
	scores, statuses := make([]any, 0, constantColumns.Len()), make([]any, 0, constantColumns.Len())
	for _, item := range strata {
		for _, x := range slices.Concat(item.Control, item.Treatment) {
			if rng.Float64() < s.Lost {
				scores = append(scores, nil)
				statuses = append(statuses, record.StatusInvalid)
			} else {
				scores = append(scores, s.Scale[0]+x*(s.Scale[1]-s.Scale[0]))
				statuses = append(statuses, record.StatusValid)
			}
		}
	}
	t, err := withValues(constantColumns, "status", statuses)
	if err != nil {
		return nil, err
	}
	return withValues(t, "score", scores)
}
