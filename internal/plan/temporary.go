package plan

import (
	"errors"
	"os"

	"evalsh/internal/dispatch"
)

// temporaryRun configures an execution that is offline and writes only to a temporary directory.
type temporaryRun struct {
	directory              string // set by runTemporarily
	shouldEndAtDeclaration bool   // the script ends at plan()
	usesStore              bool   // calls are replayed; otherwise the script ends at its first model call
}

// errTemporaryRunEnded ends a temporary run's script at plan() or at its first model call.
var errTemporaryRunEnded = errors.New("model calls are not available while a plan is frozen, checked or tested")

// runTemporarily calls body with r configured as config specifies, then restores r's options and mode.
func (r *Run) runTemporarily(config temporaryRun, body func() error) (err error) {
	config.directory, err = os.MkdirTemp("", "evalsh-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(config.directory)
	previousOptions := r.Options
	previousMode := r.env.mode
	defer func() {
		r.Options = previousOptions
		r.env.mode = previousMode
		r.env.temporaryRun = nil
	}()
	r.Options.RerunReason = ""
	r.Options.Dispatch = dispatch.Config{Registry: r.Options.Dispatch.Registry, IsOffline: true}
	r.env.mode = computeMode(r.Options, previousMode.IsFrozen)
	r.env.temporaryRun = &config
	return body()
}

// newSilentRun is newRun with standard output and standard error discarded.
func newSilentRun(options Options, planSource *source) *Run {
	options.discardOutput()
	return newRun(options, planSource)
}
