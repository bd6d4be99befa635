package dispatch

import (
	"cmp"
	"context"
	"sync"
	"sync/atomic"
	"time"

	"evalsh/internal/store"
)

// writeSession is the state that overlapping jobs share while any of them sends calls: the store's writer, the budget,
// and the calls that the store's index does not contain yet.
type writeSession struct {
	writer     *store.Writer
	budget     *budget
	jobCount   int                  // guarded by Dispatcher.submitMutex
	requesters map[callAddress]Task // the first task to submit each call; guarded by Dispatcher.submitMutex

	paidInFlightCount atomic.Int64          // includes the answers that are not yet on disk
	writeError        atomic.Pointer[error] // the first failed write, after which no job starts a paid call

	mutex        sync.Mutex
	stateChanged *sync.Cond
	claims       map[callAddress]claim
	committedIDs map[int64]bool // the batch reservations that this session has committed
	reportTimes  map[*endpointState]time.Time
	warnings     map[string]bool
}

// claim is the state of a call that one job has the exclusive right to send. Both fields are nil while it is in
// progress.
type claim struct {
	outcome *Outcome
	err     error // the call may be in a batch that its job could not collect, so it must not be sent again
}

// joinSession returns the open write session. If there is none, it locks the store and refreshes the index first.
// The caller has locked d.submitMutex, and must call leaveSession later.
func (d *Dispatcher) joinSession(ctx context.Context) (*writeSession, error) {
	if d.session == nil {
		writer, err := d.store.OpenWriter(ctx, d.config.Shard.String(), func() {
			d.reportMessage("waiting for another evalsh to finish writing to %s", d.config.Store)
		})
		if err != nil {
			return nil, cmp.Or(context.Cause(ctx), d.wrapWriteError(err))
		}
		if err := d.refreshIndex(ctx); err != nil {
			_ = writer.Close() // nothing was written
			return nil, err
		}
		writer.SealPeriodically(d.config.SealInterval)
		d.session = &writeSession{
			writer: writer, budget: newBudget(d.newSessionCap()),
			requesters: map[callAddress]Task{}, claims: map[callAddress]claim{}, committedIDs: map[int64]bool{},
			reportTimes: map[*endpointState]time.Time{}, warnings: map[string]bool{},
		}
		d.currentBudget.Store(d.session.budget)
		d.session.stateChanged = sync.NewCond(&d.session.mutex)
	}
	d.session.jobCount++
	return d.session, nil
}

// leaveSession ends a job's use of the write session. Unless staysOpen, the last job closes the session.
func (d *Dispatcher) leaveSession(staysOpen bool) error {
	d.submitMutex.Lock()
	defer d.submitMutex.Unlock()
	d.session.jobCount--
	if staysOpen {
		return nil
	}
	return d.closeIdleSession()
}

// ReleaseStore seals the journal and unlocks the store, unless a job is running.
func (d *Dispatcher) ReleaseStore() error {
	d.submitMutex.Lock()
	defer d.submitMutex.Unlock()
	return d.closeIdleSession()
}

// closeIdleSession is ReleaseStore for a caller that has locked d.submitMutex.
func (d *Dispatcher) closeIdleSession() error {
	session := d.session
	if session == nil || session.jobCount > 0 {
		return nil
	}
	d.session = nil
	return d.wrapWriteError(session.writer.Close())
}

// wrapWriteError returns ErrUnfinished for an error of the store's writer, and nil for nil.
func (d *Dispatcher) wrapWriteError(err error) error {
	if err == nil {
		return nil
	}
	return newUnfinishedError("cannot record calls in %s: %w; free disk space or choose another --store", d.config.Store, err)
}

// claimCall reports whether the caller is the first to request address. If so, it must call releaseClaim later.
func (w *writeSession) claimCall(address callAddress) bool {
	w.mutex.Lock()
	defer w.mutex.Unlock()
	if _, isClaimed := w.claims[address]; isClaimed {
		return false
	}
	w.claims[address] = claim{}
	return true
}

// publishOutcome makes the recorded outcome of address available to every job.
func (w *writeSession) publishOutcome(address callAddress, outcome *Outcome) {
	w.mutex.Lock()
	defer w.mutex.Unlock()
	w.claims[address] = claim{outcome: outcome}
	w.stateChanged.Broadcast()
}

// releaseClaim ends a claim that has no outcome. If err is nil, another job may send the call. Otherwise it receives err.
func (w *writeSession) releaseClaim(address callAddress, err error) {
	w.mutex.Lock()
	defer w.mutex.Unlock()
	switch {
	case w.claims[address].outcome != nil:
		return
	case err != nil:
		w.claims[address] = claim{err: err}
	default:
		delete(w.claims, address)
	}
	w.stateChanged.Broadcast()
}

// waitForOutcome blocks while address is claimed. It returns nil if the claim was released without an outcome.
func (w *writeSession) waitForOutcome(ctx context.Context, address callAddress) (*Outcome, error) {
	w.mutex.Lock()
	defer w.mutex.Unlock()
	err := waitUntil(ctx, w.stateChanged, func() bool {
		state, isClaimed := w.claims[address]
		return !isClaimed || state.outcome != nil || state.err != nil
	})
	state := w.claims[address]
	return state.outcome, cmp.Or(err, state.err)
}

func (w *writeSession) markReservationCommitted(reservationID int64) {
	w.mutex.Lock()
	defer w.mutex.Unlock()
	w.committedIDs[reservationID] = true
}

func (w *writeSession) isCommitted(reservationID int64) bool {
	w.mutex.Lock()
	defer w.mutex.Unlock()
	return w.committedIDs[reservationID]
}

// waitUntil waits on changed, whose lock the caller has acquired, until isReady returns true or ctx is canceled.
// It returns context.Cause(ctx).
func waitUntil(ctx context.Context, changed *sync.Cond, isReady func() bool) error {
	if !isReady() {
		defer context.AfterFunc(ctx, func() {
			changed.L.Lock()
			defer changed.L.Unlock()
			changed.Broadcast()
		})()
		for ctx.Err() == nil && !isReady() {
			changed.Wait()
		}
	}
	return context.Cause(ctx)
}
