package dispatch

import (
	"context"
	"fmt"
	"iter"
	"math"
	"slices"
	"strings"
	"sync"

	"evalsh/internal/store"
	"evalsh/internal/textfmt"
)

// epsilonUSD absorbs the rounding error of sums, so that calls which fit a cap exactly are sent.
const epsilonUSD = 1e-12

// spendingCap is the remainder of one cap. While calls are sent, budget.mutex guards it.
type spendingCap struct {
	name         string  // for messages; "" if there is no cap
	hint         string  // how to raise the cap
	remainingUSD float64 // net of reservations; +Inf if there is no cap
}

// newSessionCap returns the remainder of Config.CapUSD, which counts every charge in the store's index.
func (d *Dispatcher) newSessionCap() *spendingCap {
	return d.newCap("the cap", "raise it with --budget-usd", d.config.CapUSD, d.store.ListEntries())
}

// newJobCap returns the remainder of Job.BudgetUSD, which counts the charges for the job's calls.
func (r *jobRun) newJobCap() *spendingCap {
	var entries []*store.IndexEntry
	for key := range r.keys {
		entries = slices.AppendSeq(entries, r.dispatcher.store.ListAttempts(key))
	}
	return r.dispatcher.newCap("this run's budget_usd", "raise budget_usd", r.job.BudgetUSD, slices.Values(entries))
}

// newCap returns the remainder of capUSD, which may be nil, after the charges of entries. Each shard
// receives an equal part of what remained when sharding began, so the cap is enforced without communication between shards.
func (d *Dispatcher) newCap(name, hint string, capUSD *float64, entries iter.Seq[*store.IndexEntry]) *spendingCap {
	if capUSD == nil {
		return &spendingCap{remainingUSD: math.Inf(1)}
	}
	shard := d.config.Shard
	shardName := shard.String()
	peerSuffix := fmt.Sprintf("/%d", shard.Count)
	var shardUSD, peersUSD, earlierUSD float64
	for entry := range entries {
		switch {
		case entry.ChargeUSD == 0:
		case entry.Shard == shardName:
			shardUSD += entry.ChargeUSD
		case strings.HasSuffix(entry.Shard, peerSuffix):
			peersUSD += entry.ChargeUSD
		default:
			earlierUSD += entry.ChargeUSD
		}
	}
	name += " of " + textfmt.FormatDollars(*capUSD)
	if shard.Count > 0 {
		name = "this shard's part of " + name
	}
	availableUSD := *capUSD - earlierUSD
	remainingUSD := min(availableUSD/float64(max(shard.Count, 1)), availableUSD-peersUSD) - shardUSD
	return &spendingCap{name: name, hint: hint, remainingUSD: remainingUSD}
}

// selectTighterCap returns the cap with the smaller remainder, and sessionCap on a tie.
func selectTighterCap(sessionCap, jobCap *spendingCap) *spendingCap {
	if jobCap.remainingUSD < sessionCap.remainingUSD {
		return jobCap
	}
	return sessionCap
}

func (c *spendingCap) allowsCost(usd float64) bool {
	return usd == 0 || usd <= c.remainingUSD+epsilonUSD
}

func (c *spendingCap) String() string {
	return fmt.Sprintf("%s is left under %s", textfmt.FormatDollars(max(c.remainingUSD, 0)), c.name)
}

// budget reserves the maximum cost of each attempt under both the session's cap and a job's cap.
// It is safe for concurrent use.
type budget struct {
	mutex        sync.Mutex
	stateChanged *sync.Cond
	sessionCap   *spendingCap
	// openCount is the number of reservations that will be committed soon. Those of batches are not counted, since a
	// batch may outlive its job.
	openCount int
}

func newBudget(sessionCap *spendingCap) *budget {
	b := &budget{sessionCap: sessionCap}
	b.stateChanged = sync.NewCond(&b.mutex)
	return b
}

// reserveCost subtracts bound.maxCostUSD from both caps, or returns ErrUnfinished if it exceeds either remainder. It
// first blocks while committing the open reservations could release a sufficient amount.
func (b *budget) reserveCost(ctx context.Context, jobCap *spendingCap, bound costBound) error {
	b.mutex.Lock()
	defer b.mutex.Unlock()
	usd := bound.maxCostUSD
	err := waitUntil(ctx, b.stateChanged, func() bool {
		return b.openCount == 0 || selectTighterCap(b.sessionCap, jobCap).allowsCost(usd)
	})
	if err != nil {
		return err
	}
	if tighter := selectTighterCap(b.sessionCap, jobCap); !tighter.allowsCost(usd) {
		return newUnfinishedError("%s, and the next call could cost %s; %s, or lower max_tokens", tighter, textfmt.FormatDollars(usd), tighter.hint)
	}
	b.sessionCap.remainingUSD -= usd
	jobCap.remainingUSD -= usd
	if !bound.isBatched {
		b.openCount++
	}
	return nil
}

// commitCost replaces the reservation for bound by chargeUSD.
func (b *budget) commitCost(jobCap *spendingCap, bound costBound, chargeUSD float64) {
	b.mutex.Lock()
	defer b.mutex.Unlock()
	b.sessionCap.remainingUSD += bound.maxCostUSD - chargeUSD
	jobCap.remainingUSD += bound.maxCostUSD - chargeUSD
	if !bound.isBatched {
		b.openCount--
	}
	b.stateChanged.Broadcast()
}
