package sandbox

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"time"
)

// maxTimeoutFactor bounds the elapsed time of a program that is starved of CPU time, as a multiple of its timeout.
const maxTimeoutFactor = 20

// schedulerTimes is the time that threads have spent on a core, and waiting for one.
type schedulerTimes struct{ runTime, waitTime time.Duration }

// hasExceeded reports whether a program with these times, which started elapsed ago, would have exceeded timeout on an
// idle machine. Its threads may wait for each other, so it suffices that it has used timeout of CPU time.
func (t schedulerTimes) hasExceeded(timeout, elapsed time.Duration) bool {
	return t.runTime >= timeout || elapsed-t.waitTime >= timeout || elapsed/maxTimeoutFactor >= timeout
}

// startCPUClock samples the threads of the sandbox, except those of excludedPIDs, until ctx ends. It returns a function
// that blocks until they have exceeded timeout or its own context has ended.
func startCPUClock(ctx context.Context, timeout time.Duration, excludedPIDs []int) (waitForTimeout func(context.Context)) {
	exceeded := make(chan struct{})
	startTime := time.Now()
	go func() {
		ticker := time.NewTicker(usageCheckInterval)
		defer ticker.Stop()
		var total schedulerTimes
		var previous map[string]schedulerTimes
		for elapsed := time.Duration(0); !total.hasExceeded(timeout, elapsed); {
			select {
			case <-ctx.Done():
				return
			case <-ticker.C:
			}
			elapsed = time.Since(startTime)
			current := readSchedulerTimes(excludedPIDs)
			for path, times := range current {
				total.runTime += max(times.runTime-previous[path].runTime, 0)
				total.waitTime += max(times.waitTime-previous[path].waitTime, 0)
			}
			previous = current
		}
		close(exceeded)
	}()
	return func(ctx context.Context) {
		select {
		case <-ctx.Done():
		case <-exceeded:
		}
	}
}

// readSchedulerTimes returns the times of each thread outside excludedPIDs, by the path of its statistics.
func readSchedulerTimes(excludedPIDs []int) map[string]schedulerTimes {
	timesByPath := map[string]schedulerTimes{}
	paths, _ := filepath.Glob("/proc/[1-9]*/task/*/schedstat") // the pattern is valid
	for _, path := range paths {
		var pid int
		if _, err := fmt.Sscanf(path, "/proc/%d/", &pid); err != nil || slices.Contains(excludedPIDs, pid) {
			continue
		}
		var times schedulerTimes
		data, _ := os.ReadFile(path) // fails if the thread has ended
		if _, err := fmt.Sscan(string(data), &times.runTime, &times.waitTime); err == nil {
			timesByPath[path] = times
		}
	}
	return timesByPath
}
