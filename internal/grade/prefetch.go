package grade

import (
	"context"
	"errors"

	"golang.org/x/sync/errgroup"

	"evalsh/internal/dispatch"
	"evalsh/internal/table"
)

const (
	// maxPartRecords bounds the records that are graded concurrently for a forecast or a prefetch.
	maxPartRecords = 256
	// sampleRecords is the number of records that a forecast grades if no cap applies.
	sampleRecords = 16
	// maxPrefetchJobs bounds the running jobs of one Prefetcher. At the bound, records accumulate for the next job.
	maxPrefetchJobs = 16
)

// RecordSource is a table of records whose calls are in progress.
type RecordSource interface {
	CountRecords() int
	// BuildPlaceholders returns the records from start to end, exclusive, with placeholders that are priced as the longest answers.
	BuildPlaceholders(start, end int) (*table.Table, error)
	// WaitForNextRecords returns at most maxCount records that finished after the first offset, or nil at the end.
	WaitForNextRecords(offset, maxCount int) (*table.Table, error)
}

// Prefetcher sends a grader's calls for each record of Source as soon as it exists. The grading of the whole table
// then finds their answers, so scores never depend on the order in which records finished.
type Prefetcher struct {
	Source     RecordSource
	Grader     *Grader // not IsSerial
	Dispatcher *dispatch.Dispatcher
	Job        dispatch.Job // the options and Task of the job that grades the whole table
}

// ForecastCalls grades placeholder records, and returns the maximum cost of the grader's calls if a cap applies.
// isUseful is false if PrefetchCalls must not be called, or would send nothing. A non-nil err means that grading will
// fail or requires the user's confirmation.
func (p *Prefetcher) ForecastCalls(ctx context.Context) (maxCostUSD float64, isUseful bool, err error) {
	recordCount := p.Source.CountRecords()
	if !p.Dispatcher.HasCap() && p.Job.BudgetUSD == nil {
		recordCount = min(recordCount, sampleRecords)
	}
	hasCalls, usesBatch := false, false
	for start := 0; start < recordCount; start += maxPartRecords {
		records, err := p.Source.BuildPlaceholders(start, min(start+maxPartRecords, recordCount))
		if err != nil {
			return 0, false, err
		}
		grading, err := StartGrading(ctx, records, p.Grader)
		if err != nil {
			return 0, false, err
		}
		forecast, err := p.Dispatcher.ForecastCalls(ctx, p.Job, grading.Calls)
		if err != nil {
			return 0, false, err
		}
		maxCostUSD += forecast.MaxCostUSD
		hasCalls = hasCalls || len(grading.Calls) > 0
		usesBatch = usesBatch || forecast.UsesBatch
	}
	if budgetUSD := p.Job.BudgetUSD; budgetUSD != nil && maxCostUSD > *budgetUSD {
		return *budgetUSD, false, nil // only one job can enforce a cap that may be reached
	}
	return maxCostUSD, hasCalls && !usesBatch, nil
}

// PrefetchCalls submits calls until Source ends or a job fails. If maxCostUSD, the result of ForecastCalls, may exhaust
// the cap, only a shard submits any. The returned function waits for the submitted jobs, and returns the first error.
func (p *Prefetcher) PrefetchCalls(ctx context.Context, maxCostUSD float64) (wait func() error) {
	err := p.Job.Task.WaitForAdmission(ctx, maxCostUSD)
	if err != nil || !p.Dispatcher.IsShard() && maxCostUSD > max(p.Dispatcher.GetRemainingUSD(), 0) {
		return func() error { return err }
	}
	job := p.Job
	job.IsPrefetch = true
	jobs, submitContext := errgroup.WithContext(ctx)
	slots := make(chan struct{}, maxPrefetchJobs)
	for offset := 0; ; {
		slots <- struct{}{}
		records, err := p.Source.WaitForNextRecords(offset, maxPartRecords)
		if err != nil || records == nil || submitContext.Err() != nil {
			return func() error { return errors.Join(jobs.Wait(), err) }
		}
		offset += records.Len()
		jobs.Go(func() error {
			defer func() { <-slots }()
			grading, err := StartGrading(ctx, records, p.Grader)
			if err == nil {
				_, err = p.Dispatcher.SubmitCalls(ctx, job, grading.Calls).Wait()
			}
			return err
		})
	}
}
