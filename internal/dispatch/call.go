package dispatch

import (
	"crypto/sha256"
	"fmt"
	"iter"

	"evalsh/internal/model"
	"evalsh/internal/store"
)

// Call is a request and its coordinates in the study. Calls with equal requests, coordinates and endpoints share one
// answer.
type Call struct {
	Request       model.Request
	Item, Arm     string
	Repeat, Step  int
	Role          string // a record.Role constant
	Vote, Attempt int

	// Executor executes Request. If it is nil, Config.Registry supplies the client of Request's model or agent.
	Executor Executor
	// IsLast declares that the sequence ends with this call, so its answer is not passed to Sequence.NextCall.
	IsLast bool
	// IsLooped declares that the call is an iteration of a Loop, and as likely to fail as those with another Step.
	IsLooped bool
	// RunsProgram declares that Executor runs programs on this machine, which requires Config.IsExecAllowed.
	RunsProgram bool
}

// Sequence produces the calls of one record. Consecutive calls may go to different executors.
type Sequence interface {
	// NextCall returns the call that follows the answer previous, which is nil for the first call, or done = true if
	// there is none. A sequence has at least one call, and a failed call ends it. NextCall is invoked once per answer,
	// on any goroutine. Its result must depend only on the answers so far, which are placeholders in a cost estimate.
	NextCall(previous *Answer) (call Call, done bool, err error)
}

// Loop is a Sequence whose length depends on its answers. Its cost is estimated without placeholder answers, and in a
// dry run it ends at the first one.
type Loop interface {
	Sequence
	// ListWorstCaseCalls returns calls that cost at least as much as those that can follow the last result of NextCall.
	ListWorstCaseCalls() iter.Seq[Call]
}

// NextCall makes c a Sequence of one call.
func (c *Call) NextCall(previous *Answer) (call Call, done bool, err error) {
	call = *c
	call.IsLast = true
	return call, previous != nil, nil
}

// keyedCall is a call with its key and endpoint.
type keyedCall struct {
	Call
	canonicalRequest []byte
	key              store.Key
	endpoint         *endpointState
	sequenceIndex    int
}

// computeKey returns the key of call, and its canonical request. Any change to the hashed bytes makes every recorded
// call unreachable.
func computeKey(call *Call) (key store.Key, canonicalRequest []byte) {
	canonicalRequest = call.Request.EncodeCanonical()
	header := fmt.Appendf(make([]byte, 0, 128), "evalsh call 1\n%d:%s\n%d:%s\n%s\n%d %d %d %d\n",
		len(call.Item), call.Item, len(call.Arm), call.Arm, call.Role, call.Repeat, call.Step, call.Vote, call.Attempt)
	hash := sha256.New()
	hash.Write(header)
	hash.Write(canonicalRequest)
	hash.Sum(key[:0])
	return key, canonicalRequest
}

func (d *Dispatcher) newKeyedCall(call Call, sequenceIndex int) *keyedCall {
	keyed := &keyedCall{Call: call, endpoint: d.getEndpoint(&call), sequenceIndex: sequenceIndex}
	keyed.key, keyed.canonicalRequest = computeKey(&call)
	return keyed
}

// callAddress identifies a call within a process: the same key at another endpoint is another call.
type callAddress struct {
	key         store.Key
	endpointURL string
}

func (c *keyedCall) getAddress() callAddress { return callAddress{c.key, c.endpoint.url} }

// estimateSize returns the approximate size of c in bytes. An agent's files may have any size, so an agent call counts
// as a full block.
func (c *Call) estimateSize() int {
	if c.Request.Agent != nil {
		return blockBytes
	}
	size := 1 << 10
	for _, message := range c.Request.Messages {
		size += len(message.Content) + len(message.Native)
		for _, image := range message.Images {
			size += len(image.Data)
		}
	}
	return size
}
