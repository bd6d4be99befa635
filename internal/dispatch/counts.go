package dispatch

import (
	"fmt"
	"math"
	"sync"
	"time"

	"evalsh/internal/store"
	"evalsh/internal/textfmt"
)

// callCounts counts each call of a dispatcher once, as sent or as replayed, however many jobs request it.
// It is safe for concurrent use.
type callCounts struct {
	mutex                      sync.Mutex
	isCostAdded                map[callAddress]bool // has a key for every counted call
	costNanoUSD                int64                // an integer, so that the sum does not depend on the order of the calls
	sentCount, replayedCount   int
	oldestMicros, newestMicros int64 // the Unix times of the replayed calls
}

// allocateMap makes c ready for use, with capacity for the callCount calls of the first job.
func (c *callCounts) allocateMap(callCount int) {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	if c.isCostAdded == nil {
		c.isCostAdded = make(map[callAddress]bool, callCount)
	}
}

// addAddress reports whether address is new. The caller has locked c.mutex.
func (c *callCounts) addAddress(address callAddress) bool {
	if _, ok := c.isCostAdded[address]; ok {
		return false
	}
	c.isCostAdded[address] = false
	return true
}

// addSentCall counts address as sent if it is new, and reports whether it is.
func (c *callCounts) addSentCall(address callAddress) bool {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	if !c.addAddress(address) {
		return false
	}
	c.sentCount++
	return true
}

// addReplayedCall counts address, recorded at the Unix time recordedMicros, as replayed if it is new.
func (c *callCounts) addReplayedCall(address callAddress, recordedMicros int64) {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	if !c.addAddress(address) {
		return
	}
	if c.replayedCount == 0 {
		c.oldestMicros = recordedMicros
	}
	c.replayedCount++
	c.oldestMicros = min(c.oldestMicros, recordedMicros)
	c.newestMicros = max(c.newestMicros, recordedMicros)
}

// addCost adds the cost of a counted call, once. costUSD is nil if it is unknown.
func (c *callCounts) addCost(address callAddress, costUSD *float64) {
	if costUSD == nil || *costUSD == 0 {
		return
	}
	c.mutex.Lock()
	defer c.mutex.Unlock()
	if !c.isCostAdded[address] {
		c.isCostAdded[address] = true
		c.costNanoUSD += int64(math.Round(*costUSD * 1e9))
	}
}

func (c *callCounts) getReplayedCount() int {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	return c.replayedCount
}

// String returns "replayed N calls, recorded DATE; sent M". DATE is a UTC date or a range of them.
func (c *callCounts) String() string {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	formatDate := func(micros int64) string { return time.UnixMicro(micros).UTC().Format(time.DateOnly) }
	text := "replayed " + textfmt.FormatCount(c.replayedCount, "call")
	if c.replayedCount > 0 {
		text += ", recorded " + formatDate(c.oldestMicros)
	}
	if formatDate(c.newestMicros) != formatDate(c.oldestMicros) {
		text += " to " + formatDate(c.newestMicros)
	}
	return fmt.Sprintf("%s; sent %s", text, textfmt.FormatInteger(c.sentCount))
}

// FormatCounts returns the line with which Close reports the calls replayed and sent so far.
func (d *Dispatcher) FormatCounts() string { return d.counts.String() }

// GetCostUSD returns the known cost of the calls that were sent or replayed, each counted once.
func (d *Dispatcher) GetCostUSD() float64 {
	d.counts.mutex.Lock()
	defer d.counts.mutex.Unlock()
	return float64(d.counts.costNanoUSD) / 1e9
}

// GetUsedKeys returns the keys of the calls that were sent or replayed.
func (d *Dispatcher) GetUsedKeys() map[store.Key]bool {
	d.counts.mutex.Lock()
	defer d.counts.mutex.Unlock()
	keys := make(map[store.Key]bool, len(d.counts.isCostAdded))
	for address := range d.counts.isCostAdded {
		keys[address.key] = true
	}
	return keys
}
