package model

import (
	"context"
	"errors"
	"fmt"
	"time"
)

// Kind determines how the caller handles an Error.
type Kind int

// The kinds of Error.
const (
	KindFailed      Kind = iota // only this call failed, and a retry would fail too
	KindRetry                   // a transient error: retry
	KindRateLimited             // a rate limit: reduce concurrency and retry
	KindUnreachable             // no model was reached: retry briefly, then stop the run
	KindFatal                   // every call would fail (invalid key, quota, unknown model, plugin not loaded): stop the run
	KindRejected                // the model rejects Error.Setting
)

func (k Kind) String() string {
	return [...]string{"failed", "retry", "rate limited", "unreachable", "fatal", "rejected"}[k]
}

// Cause refines the Kind of an Error that a vendor reported.
type Cause int

// The causes of an Error.
const (
	CauseOther        Cause = iota // none of those below
	CauseUnrecognized              // KindFailed with an unknown code and message, which may apply to the whole account
	CausePolicy                    // KindFailed because the vendor's content policy blocked the prompt
	CauseQueueLimit                // the account's queue of batched requests is full
)

// Error describes a call that returned no answer. A provider.Registry's clients redact API keys from
// it.
type Error struct {
	Kind         Kind
	Cause        Cause
	Message      string
	Status       int           // the HTTP status, or 0
	RetryAfter   time.Duration // the delay that the vendor requested, or 0
	Setting      string        // which Setting constant was KindRejected
	IsBilled     bool          // whether the call may have been charged for
	PartialReply *Reply        // the output and usage up to the failure, or nil
}

func (e *Error) Error() string { return e.Message }

// Errorf returns an Error that is not billed.
func Errorf(kind Kind, format string, args ...any) *Error {
	return &Error{Kind: kind, Message: fmt.Sprintf(format, args...)}
}

// AsError returns the *Error that err wraps. It converts any other non-nil error to a billed Error:
// KindRetry for a context's error, and otherwise KindFailed.
func AsError(err error) *Error {
	if e, ok := errors.AsType[*Error](err); ok {
		return e
	}
	if errors.Is(err, context.DeadlineExceeded) || errors.Is(err, context.Canceled) {
		return NewIncompleteError(err)
	}
	return &Error{Kind: KindFailed, Message: err.Error(), IsBilled: true}
}

// NewIncompleteError returns a billed KindRetry error for a call that was sent and whose response err
// interrupted.
func NewIncompleteError(err error) *Error {
	if errors.Is(err, context.DeadlineExceeded) {
		return &Error{Kind: KindRetry, Message: "timed out waiting for the answer", IsBilled: true}
	}
	return &Error{Kind: KindRetry, Message: "the answer did not arrive: " + err.Error(), IsBilled: true}
}
