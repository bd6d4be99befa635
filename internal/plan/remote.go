package plan

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"evalsh/internal/blob"
	"evalsh/internal/digest"
	"evalsh/internal/dispatch"
	"evalsh/internal/runlog"
	"evalsh/internal/textfmt"
	"evalsh/internal/vfs"
)

const (
	// remoteSealInterval and uploadInterval bound the number of calls that are lost if the local disk fails.
	remoteSealInterval = time.Minute
	uploadInterval     = 10 * time.Second
	maxRetryDelay      = 2 * time.Second
)

// remoteStore synchronizes a store in a bucket with the local directory that a command uses.
type remoteStore struct {
	bucket    *blob.Bucket
	directory string
	mirror    *runlog.Mirror
	lease     *runlog.Lease
	maxOutage time.Duration
	stderr    io.Writer

	// prepareForCalls acquires the lease and starts the background tasks, once.
	prepareForCalls       func() error
	hasLease              bool
	backgroundTasks       sync.WaitGroup
	cancelBackgroundTasks context.CancelFunc
}

func isURL(storeLocation string) bool { return strings.Contains(storeLocation, "://") }

// RunWithStore calls command. If options.Store is a URL, it first downloads that store and sets options.Store to the
// local copy, and afterwards uploads the new files. If isReadOnly, the copy is temporary and nothing is uploaded, so
// command sees exactly what the bucket contains.
func RunWithStore(ctx context.Context, options *Options, isReadOnly bool, command func() error) error {
	if !isURL(options.Store) {
		return command()
	}
	if options.IsFresh { // objects are never deleted from a bucket, so its earlier answers would be replayed again
		return errors.New("--fresh requires a local store; for new calls in a bucket, pass --store with another prefix")
	}
	bucket, err := blob.NewBucket(options.Store)
	if err != nil {
		return fmt.Errorf("--store: %w", err)
	}
	directory := filepath.Join(runlog.GetScratchDirectory(), "s3", runlog.ShortenID(digest.ComputeHex(bucket.GetEndpoint()+" "+bucket.String())))
	if isReadOnly {
		directory, err = os.MkdirTemp("", "evalsh-store-")
		defer os.RemoveAll(directory)
	} else {
		err = runlog.CreateDirectory(directory)
	}
	if err != nil {
		return err
	}
	hostname, _ := os.Hostname() // only a part of the lease's owner
	shard := options.Dispatch.Shard
	s := &remoteStore{
		bucket: bucket, directory: directory, mirror: runlog.NewMirror(bucket, directory),
		lease:     runlog.NewLease(bucket, hostname+" "+directory, shard.Index, shard.Count),
		maxOutage: cmp.Or(options.Dispatch.MaxOutage, dispatch.DefaultMaxOutage), stderr: options.Stderr,
	}
	if err := s.mirror.DownloadFiles(ctx); err != nil {
		return fmt.Errorf("--store: %w", err)
	}
	options.storeURL = options.Store
	options.Store = directory
	if isReadOnly || options.Dispatch.IsDryRun {
		return command()
	}
	// The lease must remain valid while an interrupted run waits for its calls in flight.
	backgroundContext, cancelBackgroundTasks := context.WithCancel(context.WithoutCancel(ctx))
	s.prepareForCalls = sync.OnceValue(func() error { return s.startWriting(ctx, backgroundContext) })
	options.remoteStore = s
	options.Dispatch.SealInterval = remoteSealInterval
	s.cancelBackgroundTasks = cancelBackgroundTasks
	return options.FinishUpload(ctx, command())
}

// FinishUpload uploads the new files of a store in a bucket, once, even if ctx is canceled. It returns commandErr, or
// dispatch.ErrUnfinished if files remain. A command calls it only if it must report that outcome itself.
func (o *Options) FinishUpload(ctx context.Context, commandErr error) error {
	s := o.remoteStore
	if s == nil {
		return commandErr
	}
	o.remoteStore = nil
	s.cancelBackgroundTasks()
	s.backgroundTasks.Wait()
	err := s.finishWriting(context.WithoutCancel(ctx))
	if err == nil {
		return commandErr
	}
	if commandErr != nil && !errors.Is(commandErr, dispatch.ErrDone) {
		s.printMessage("%v", commandErr)
	}
	return fmt.Errorf("%w: %w; the files remain in %s, so run the same command in this directory to upload them",
		dispatch.ErrUnfinished, err, vfs.FormatPath(s.directory))
}

// startWriting waits for the lease, which also proves that the bucket is writable, and downloads the calls of its
// previous owners. It then renews the lease and uploads sealed calls until backgroundContext is canceled.
func (s *remoteStore) startWriting(ctx, backgroundContext context.Context) error {
	reportWait := sync.OnceFunc(func() { s.printMessage("waiting for another evalsh to finish writing to %s", s.bucket) })
	for {
		err := s.retryOperation(ctx, func(ctx context.Context) (err error) {
			s.hasLease, err = s.lease.TryAcquireLease(ctx)
			return err
		})
		if err != nil {
			return fmt.Errorf("--store: %w", err)
		}
		if s.hasLease {
			break
		}
		reportWait()
		if err := sleepWithJitter(ctx); err != nil {
			return err
		}
	}
	s.repeatInBackground(backgroundContext, s.lease.RenewLease)
	if err := s.retryOperation(ctx, s.mirror.DownloadFiles); err != nil {
		return fmt.Errorf("--store: %w", err)
	}
	s.repeatInBackground(backgroundContext, s.mirror.UploadCalls)
	return nil
}

// repeatInBackground calls operation every uploadInterval until ctx is canceled, and prints the first of consecutive errors.
func (s *remoteStore) repeatInBackground(ctx context.Context, operation func(context.Context) error) {
	s.backgroundTasks.Go(func() {
		isFailing := false
		for {
			select {
			case <-ctx.Done():
				return
			case <-time.After(uploadInterval):
			}
			err := operation(ctx)
			if err != nil && !isFailing && ctx.Err() == nil {
				s.printMessage("%v; the run continues, and records its calls in %s", err, vfs.FormatPath(s.directory))
			}
			isFailing = err != nil
		}
	})
}

// finishWriting uploads the new files, and then releases the lease.
func (s *remoteStore) finishWriting(ctx context.Context) error {
	if err := s.retryOperation(ctx, s.mirror.UploadAllFiles); err != nil {
		return err
	}
	if s.hasLease {
		_ = s.lease.ReleaseLease(ctx) // otherwise it expires
		s.printMessage("uploaded the calls to %s", s.bucket)
	}
	return nil
}

// retryOperation calls operation until it succeeds, fails permanently, or has failed for s.maxOutage.
func (s *remoteStore) retryOperation(ctx context.Context, operation func(context.Context) error) error {
	var deadline time.Time
	for {
		err := operation(ctx)
		_, isLocalError := errors.AsType[*fs.PathError](err)
		switch {
		case err == nil, isLocalError, errors.Is(err, blob.ErrRejected), ctx.Err() != nil:
			return err
		case deadline.IsZero():
			deadline = time.Now().Add(s.maxOutage)
			s.printMessage("%v; retrying for up to %s", err, s.maxOutage)
		}
		if time.Now().After(deadline) {
			return err
		}
		if err := sleepWithJitter(ctx); err != nil {
			return err
		}
	}
}

func (s *remoteStore) printMessage(format string, args ...any) {
	fmt.Fprintln(s.stderr, textfmt.EscapeControl(fmt.Sprintf(format, args...)))
}

// sleepWithJitter blocks for a random time below maxRetryDelay, and returns context.Cause(ctx).
func sleepWithJitter(ctx context.Context) error {
	select {
	case <-ctx.Done():
	case <-time.After(rand.N(maxRetryDelay)):
	}
	return context.Cause(ctx)
}
