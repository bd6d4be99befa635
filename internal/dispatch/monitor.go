package dispatch

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"evalsh/internal/dispatch/limit"
	"evalsh/internal/textfmt"
)

const (
	monitorInterval = 5 * time.Second
	// An endpoint is reported after minReportedOutage of errors or minReportedIdleTime without data, and then once in
	// every statusRepeatInterval.
	minReportedOutage    = 5 * time.Second
	minReportedIdleTime  = time.Minute
	statusRepeatInterval = 5 * time.Minute
	// interruptGracePeriod is the time after an interrupt during which a second one is ignored.
	interruptGracePeriod = 2 * time.Second
	maxWarnings          = 100
)

// monitorEndpoints reports which endpoints the job waits for, and since when, until s.paidContext is canceled.
func (s *sender) monitorEndpoints() {
	for limit.SleepWithContext(s.paidContext, monitorInterval) == nil {
		s.mutex.Lock()
		endpoints := slices.Collect(maps.Keys(s.endpoints))
		s.mutex.Unlock()
		for _, endpoint := range endpoints {
			reason := s.describeWait(endpoint.gate.GetStatus())
			if reason != "" && s.session.claimStatusReport(endpoint) {
				s.dispatcher.reportMessage("waiting for %s: %s", endpoint.name, reason)
			}
		}
	}
}

// claimStatusReport reports whether no job has reported endpoint within statusRepeatInterval. If so, the caller must
// report it.
func (w *writeSession) claimStatusReport(endpoint *endpointState) bool {
	w.mutex.Lock()
	defer w.mutex.Unlock()
	if time.Since(w.reportTimes[endpoint]) < statusRepeatInterval {
		return false
	}
	w.reportTimes[endpoint] = time.Now()
	return true
}

// describeWait returns why an endpoint with status makes no progress, or "" if it does.
func (s *sender) describeWait(status limit.Status) string {
	switch {
	case !status.FirstFailureTime.IsZero() && time.Since(status.FirstFailureTime) >= minReportedOutage && status.InFlightCount <= 1:
		return fmt.Sprintf("failing since %s, and retried until %s at the latest (--max-outage): %s", status.FirstFailureTime.Format(time.TimeOnly),
			status.FirstFailureTime.Add(s.config.MaxOutage).Format(time.TimeOnly), status.LastError)
	case status.InFlightCount > 0 && time.Since(status.IdleStartTime) >= minReportedIdleTime:
		return fmt.Sprintf("%s in flight, and no data since %s", textfmt.FormatCount(status.InFlightCount, "request"), status.IdleStartTime.Format(time.TimeOnly))
	}
	return ""
}

// waitForSecondInterrupt calls cancelPaid on the user's second interrupt. The first one does not cancel paid
// requests, since they are billed even if canceled. It returns when s.paidContext is canceled.
func (s *sender) waitForSecondInterrupt(cancelPaid context.CancelFunc) {
	select {
	case <-s.paidContext.Done():
		return
	case <-s.interruptContext.Done():
	}
	if limit.SleepWithContext(s.paidContext, interruptGracePeriod) != nil || s.config.NextInterrupt == nil {
		return
	}
	secondInterrupt, stop := s.config.NextInterrupt(s.paidContext)
	defer stop()
	if count := s.session.paidInFlightCount.Load(); count > 0 {
		s.reportWarningOnce("waiting for the answers to " + textfmt.FormatCount(int(count), "paid call") + ", to record them; interrupt again to discard them")
	}
	<-secondInterrupt.Done()
	cancelPaid()
}

// reportWarningOnce reports line, unless the write session has already reported it or has reached maxWarnings.
func (s *sender) reportWarningOnce(line string) {
	session := s.session
	session.mutex.Lock()
	defer session.mutex.Unlock()
	if !session.warnings[line] && len(session.warnings) < maxWarnings {
		session.warnings[line] = true
		s.config.Reporter.ReportMessage(line)
	}
}
