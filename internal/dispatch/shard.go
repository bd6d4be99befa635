package dispatch

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"
)

// Shard is one of Count processes that partition a study's calls. The zero Shard sends all of them.
type Shard struct{ Index, Count int }

// ParseShard parses "I/N". N/N equals 0/N, so the tasks of a job array may count from 0 or from 1.
func ParseShard(text string) (Shard, error) {
	indexText, countText, _ := strings.Cut(text, "/")
	index, indexErr := strconv.Atoi(indexText)
	count, countErr := strconv.Atoi(countText)
	if cmp.Or(indexErr, countErr) != nil || count < 1 || index < 0 || index > count {
		return Shard{}, fmt.Errorf("shard: got %q, expected I/N with I from 0 to N-1 or from 1 to N, such as 3/8", text)
	}
	return Shard{index, count}, nil
}

// String returns "I/N" with I from 0 to N-1, or "" for the zero Shard.
func (s Shard) String() string {
	if s.Count == 0 {
		return ""
	}
	return fmt.Sprintf("%d/%d", s.Index%s.Count, s.Count)
}

// shardAssigner assigns a job's items and repeats to shards in round-robin order. The partitions have equal sizes, and
// all arms of an item and repeat run on the same machine.
type shardAssigner struct {
	shard    Shard
	ordinals map[shardUnit]int
}

type shardUnit struct {
	item   string
	repeat int
}

// isAssigned reports whether this shard sends call. It must first be invoked for every sequence of the job, in order.
func (a shardAssigner) isAssigned(call *Call) bool {
	unit := shardUnit{call.Item, call.Repeat}
	if _, ok := a.ordinals[unit]; !ok {
		a.ordinals[unit] = len(a.ordinals)
	}
	return a.ordinals[unit]%a.shard.Count == a.shard.Index%a.shard.Count
}

// assignCall reports whether this shard sends call. A sequence's first call determines the shard of its later calls.
// If several jobs request that call, the first job's assignment applies, so that no two shards send it.
func (r *jobRun) assignCall(call *keyedCall) bool {
	if r.config.Shard.Count == 0 {
		return true
	}
	if len(r.answers.GetChain(call.sequenceIndex)) > 0 {
		return !r.isInOtherShard[call.sequenceIndex]
	}
	isAssigned := r.job.IsPrefetch || r.assigner.isAssigned(&call.Call)
	d := r.dispatcher
	d.stateMutex.Lock()
	defer d.stateMutex.Unlock()
	if earlier, ok := d.isInShard[call.getAddress()]; ok {
		isAssigned = earlier
	}
	d.isInShard[call.getAddress()] = isAssigned
	r.isInOtherShard[call.sequenceIndex] = !isAssigned
	return isAssigned
}
