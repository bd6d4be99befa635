package dispatch

import (
	"crypto/sha256"
	"slices"
	"sync"
	"time"

	"evalsh/internal/model"
)

const (
	// maxReuseDistance is the number of queued calls after which a cache entry is assumed to have expired.
	maxReuseDistance = 256
	// maxFillTime is the timeout of the wait for the call that fills the cache. An entry is readable once the response
	// has started.
	maxFillTime = 30 * time.Second
	// maxCacheWaiters bounds the sequences of one endpoint that wait for a fill.
	maxCacheWaiters = 256
	// batchHitRate is the low end of the hit rates that Anthropic documents for batches, whose requests have no order.
	batchHitRate = 0.3
	// priorReadCount is the number of cache hits that are assumed before any is observed.
	priorReadCount = 4
	// maxSharedBreakpoints reserves two of the vendors' four breakpoints for the earlier turns of a conversation.
	maxSharedBreakpoints = 2
)

type prefixDigest = [sha256.Size]byte

// cachePlan decides which prefixes of one job's requests to one endpoint are cached. It is safe for concurrent use.
type cachePlan struct {
	readSaving, writeSurcharge float64 // per token
	isBatched                  bool
	waiters                    chan struct{} // a semaphore

	mutex     sync.Mutex
	callCount int
	prefixes  map[prefixDigest]*prefixUse // of the queued calls
	turns     map[prefixDigest]bool       // whole requests that were cached for the next call of their sequence

	sharedCounts, turnCounts cacheCounts // as observed
}

// cacheCounts counts the calls that read a cache entry, and those that write one.
type cacheCounts struct{ readCount, writeCount int }

// prefixUse describes the queued calls that start with one prefix.
type prefixUse struct {
	cacheCounts   // as expected
	lastIndex     int
	isFilled      bool
	filler        *keyedCall    // the call in flight that writes the prefix, or nil
	fillEndSignal chan struct{} // closed when filler's attempt ends
}

// addToCachePlan adds the queued call to its endpoint's cache plan. It must not run while the job sends calls.
func (r *jobRun) addToCachePlan(call *keyedCall) {
	if call.endpoint.model == nil || call.Request.GetCacheMode() == model.CacheUnused {
		return
	}
	plan, isKnown := r.cachePlans[call.endpoint]
	if !isKnown {
		plan = newCachePlan(call.endpoint.computeCostBound(&call.Request, r.usesBatchAPI(call.endpoint)))
		r.cachePlans[call.endpoint] = plan
	}
	if plan != nil {
		plan.addRequest(&call.Request)
	}
}

// newCachePlan returns nil if bound.price is unknown, or its cache read rate is not below its input rate.
func newCachePlan(bound costBound) *cachePlan {
	if bound.price == nil {
		return nil
	}
	readSaving, writeSurcharge := bound.price.GetCacheMargins()
	if readSaving <= 0 {
		return nil
	}
	return &cachePlan{
		readSaving: readSaving, writeSurcharge: writeSurcharge, isBatched: bound.isBatched,
		waiters: make(chan struct{}, maxCacheWaiters), prefixes: map[prefixDigest]*prefixUse{}, turns: map[prefixDigest]bool{},
	}
}

// getCachePlan returns the plan for call, or nil if its prefixes are not cached.
func (r *jobRun) getCachePlan(call *keyedCall) *cachePlan {
	plan := r.cachePlans[call.endpoint]
	if plan == nil || call.Request.GetCacheMode() == model.CacheUnused {
		return nil
	}
	return plan
}

func (p *cachePlan) addRequest(request *model.Request) {
	p.callCount++
	for _, prefix := range request.ListCacheablePrefixes() {
		use := p.prefixes[prefix.Digest]
		switch {
		case use == nil:
			use = &prefixUse{cacheCounts: cacheCounts{writeCount: 1}}
			p.prefixes[prefix.Digest] = use
		case p.callCount-use.lastIndex > maxReuseDistance:
			use.writeCount++
		default:
			use.readCount++
		}
		use.lastIndex = p.callCount
	}
}

// isRepaid reports whether the saving of counts.readCount reads exceeds the surcharge of counts.writeCount writes.
func (p *cachePlan) isRepaid(counts cacheCounts) bool {
	reads, writes := float64(counts.readCount), float64(counts.writeCount)
	if p.isBatched {
		writes += reads * (1 - batchHitRate)
		reads *= batchHitRate
	}
	return reads*p.readSaving > writes*p.writeSurcharge
}

// isStillRepaid is isRepaid with priorReadCount added to the reads, because the observed counts start at 0.
func (p *cachePlan) isStillRepaid(counts cacheCounts) bool {
	return p.isRepaid(cacheCounts{counts.readCount + priorReadCount, counts.writeCount})
}

// selectSharedPrefixes returns the elements of prefixes whose caching for other sequences has a net saving, shortest
// first. The caller must hold p.mutex.
func (p *cachePlan) selectSharedPrefixes(prefixes []model.Prefix) (shared []model.Prefix) {
	if !p.isStillRepaid(p.sharedCounts) {
		return nil
	}
	longerReadCount := 0
	for _, prefix := range slices.Backward(prefixes) {
		use := p.prefixes[prefix.Digest]
		if use != nil && use.readCount > longerReadCount && p.isRepaid(use.cacheCounts) && len(shared) < maxSharedBreakpoints {
			shared = slices.Insert(shared, 0, prefix)
			longerReadCount = use.readCount
		}
	}
	return shared
}

// claimFill makes call the filler of its shared prefixes that are not yet cached, and returns nil. If another call is
// filling one of them, it claims none and returns a channel that is closed when that attempt ends.
func (p *cachePlan) claimFill(call *keyedCall) <-chan struct{} {
	prefixes := call.Request.ListCacheablePrefixes()
	p.mutex.Lock()
	defer p.mutex.Unlock()
	shared := p.selectSharedPrefixes(prefixes)
	for _, prefix := range shared {
		if use := p.prefixes[prefix.Digest]; use.filler != nil {
			return use.fillEndSignal
		}
	}
	for _, prefix := range shared {
		if use := p.prefixes[prefix.Digest]; !use.isFilled {
			use.filler = call
			use.fillEndSignal = make(chan struct{})
		}
	}
	return nil
}

// endFill releases the prefixes that call has claimed. Unless isFilled, the next call to claim one writes it.
func (p *cachePlan) endFill(call *keyedCall, isFilled bool) {
	prefixes := call.Request.ListCacheablePrefixes()
	p.mutex.Lock()
	defer p.mutex.Unlock()
	for _, prefix := range prefixes {
		if use := p.prefixes[prefix.Digest]; use != nil && use.filler == call {
			use.filler = nil
			use.isFilled = isFilled
			close(use.fillEndSignal)
		}
	}
}

// cacheMarks contains the prefixes that one attempt marks.
type cacheMarks struct {
	breakpoints                []int
	expectsHit                 bool          // a shared prefix has been filled
	readPrefix, retainedPrefix *model.Prefix // the sequence's previous request and this one, if they are marked
}

// selectMarks returns the prefixes to mark in call's request.
func (p *cachePlan) selectMarks(call *keyedCall) (marks cacheMarks) {
	messageCount := len(call.Request.Messages)
	prefixes := call.Request.ListCacheablePrefixes()
	p.mutex.Lock()
	defer p.mutex.Unlock()
	for _, prefix := range p.selectSharedPrefixes(prefixes) {
		marks.breakpoints = append(marks.breakpoints, prefix.MessageCount)
		marks.expectsHit = marks.expectsHit || p.prefixes[prefix.Digest].isFilled
	}
	for i, prefix := range prefixes {
		if prefix.MessageCount < messageCount && p.turns[prefix.Digest] {
			marks.readPrefix = &prefixes[i]
		}
	}
	if marks.readPrefix != nil {
		p.turnCounts.readCount++ // counted before the answer arrives, since the corresponding write is already counted
	}
	isWholeCacheable := len(prefixes) > 0 && prefixes[len(prefixes)-1].MessageCount == messageCount
	if isWholeCacheable && !call.IsLast && !p.isBatched && p.isStillRepaid(p.turnCounts) {
		marks.retainedPrefix = &prefixes[len(prefixes)-1]
	}
	for _, prefix := range []*model.Prefix{marks.readPrefix, marks.retainedPrefix} {
		if prefix != nil && !slices.Contains(marks.breakpoints, prefix.MessageCount) {
			marks.breakpoints = append(marks.breakpoints, prefix.MessageCount)
		}
	}
	return marks
}

// recordUsage updates the observed counts with the usage of an answer to a request with marks.
func (p *cachePlan) recordUsage(marks cacheMarks, usage model.Usage) {
	hasRead := usage.CacheRead != nil && *usage.CacheRead > 0
	hasWritten := usage.CacheWrite != nil && *usage.CacheWrite > 0
	p.mutex.Lock()
	defer p.mutex.Unlock()
	if marks.expectsHit && hasRead {
		p.sharedCounts.readCount++
	} else if marks.expectsHit && hasWritten {
		p.sharedCounts.writeCount++
	}
	if marks.readPrefix != nil && !hasRead {
		p.turnCounts.readCount--
	}
	if marks.retainedPrefix != nil {
		p.turns[marks.retainedPrefix.Digest] = true
		if hasWritten {
			p.turnCounts.writeCount++
		}
	}
}
