package store

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"github.com/gofrs/flock"
	"golang.org/x/sync/errgroup"
)

// maxJournalBytes is the size at which a journal is sealed and the next is created. It bounds the recovery time, and the
// size of sealed files, which git hosts limit.
const maxJournalBytes = 16 << 20

const lockPollInterval = 50 * time.Millisecond

// Writer appends to a store under a file lock. It is safe for concurrent use.
type Writer struct {
	directory, prefix string
	locks             []*flock.Flock
	sealTasks         errgroup.Group
	stopSealTimer     func() error // nil unless SealPeriodically was called

	syncMutex      sync.Mutex // locked before mutex
	syncedCount    int64      // the number of appends that are durable
	durableJournal *os.File   // the last journal whose directory entry is durable

	mutex       sync.Mutex
	journal     *os.File
	entries     []*Entry // in the journal
	size        int64
	appendCount int64
}

// OpenWriter locks the store, seals orphaned journals and returns the writer. If another process has the lock, it calls
// onWait once and blocks until ctx is canceled. Writers with different non-empty shard names have separate journals,
// and may use one directory concurrently.
func (s *Store) OpenWriter(ctx context.Context, shard string, onWait func()) (*Writer, error) {
	w := &Writer{directory: s.directory, prefix: journalPrefix}
	w.sealTasks.SetLimit(1)
	if shard != "" {
		w.prefix += strings.ReplaceAll(shard, "/", "of") + "-"
	}
	err := w.acquireLocks(ctx, shard != "", sync.OnceFunc(onWait))
	if err == nil {
		err = w.sealOrphanedJournals()
	}
	if err != nil {
		w.releaseLocks()
		return nil, err
	}
	return w, nil
}

func (w *Writer) acquireLocks(ctx context.Context, isSharded bool, onWait func()) error {
	work := filepath.Join(w.directory, workDirectory)
	if err := os.MkdirAll(work, 0o777); err != nil {
		return err
	}
	ignore := filepath.Join(work, ".gitignore")
	if info, err := os.Stat(ignore); err != nil || info.Size() == 0 {
		if err := os.WriteFile(ignore, []byte("*\n"), 0o666); err != nil {
			return err
		}
	}
	open := func(name string) *flock.Flock {
		lock := flock.New(filepath.Join(work, name), flock.SetFlag(os.O_CREATE|os.O_RDWR), flock.SetPermissions(0o666))
		w.locks = append(w.locks, lock)
		return lock
	}
	if !isSharded {
		return waitForLock(ctx, open("lock").TryLock, onWait)
	}
	if err := waitForLock(ctx, open("lock").TryRLock, onWait); err != nil {
		return err
	}
	return waitForLock(ctx, open(w.prefix+"lock").TryLock, onWait)
}

func waitForLock(ctx context.Context, tryLock func() (bool, error), onWait func()) error {
	for {
		if locked, err := tryLock(); locked || err != nil {
			return err
		}
		onWait()
		select {
		case <-ctx.Done():
			return context.Cause(ctx)
		case <-time.After(lockPollInterval):
		}
	}
}

func (w *Writer) releaseLocks() {
	for _, lock := range w.locks {
		_ = lock.Close() // the lock is also released when the process exits
	}
}

func (w *Writer) sealOrphanedJournals() error {
	names, err := listFileNames(w.directory)
	for _, name := range names {
		if !strings.HasPrefix(name, w.prefix) || !isJournal(name) {
			continue
		}
		journal := filepath.Join(w.directory, name)
		entries, err := readJournal(journal)
		if err == nil {
			err = sealJournal(journal, entries)
		}
		if err != nil {
			return err
		}
	}
	return err
}

// AppendEntries writes entries to the journal, where they survive a crash of the process. If isDurable, it also syncs
// them to disk. The caller must not modify entries afterwards.
func (w *Writer) AppendEntries(isDurable bool, entries ...*Entry) error {
	lines, err := encodeLines(entries)
	if err != nil {
		return err
	}
	count, isFull, err := w.writeLines(lines, entries)
	if err != nil || !isDurable && !isFull {
		return err
	}
	w.syncMutex.Lock()
	defer w.syncMutex.Unlock()
	if w.syncedCount >= count {
		return nil // another goroutine's sync covered this append
	}
	return w.syncJournal(maxJournalBytes)
}

// SealPeriodically also seals the journal at every interval, until Close. An interval of 0 has no effect.
func (w *Writer) SealPeriodically(interval time.Duration) {
	if interval == 0 {
		return
	}
	stop := make(chan struct{})
	var timerTask errgroup.Group
	timerTask.Go(func() (err error) {
		for {
			select {
			case <-stop:
				return err
			case <-time.After(interval):
				err = cmp.Or(err, w.rotateJournal())
			}
		}
	})
	w.stopSealTimer = func() error {
		close(stop)
		return timerTask.Wait()
	}
}

// rotateJournal starts sealing the journal, if there is one.
func (w *Writer) rotateJournal() error {
	w.syncMutex.Lock()
	defer w.syncMutex.Unlock()
	w.mutex.Lock()
	hasJournal := w.journal != nil
	w.mutex.Unlock()
	if !hasJournal {
		return nil
	}
	return w.syncJournal(0)
}

func (w *Writer) writeLines(lines []byte, entries []*Entry) (count int64, isFull bool, err error) {
	w.mutex.Lock()
	defer w.mutex.Unlock()
	if w.journal == nil {
		path := filepath.Join(w.directory, w.prefix+rand.Text()+journalSuffix)
		if w.journal, err = os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666); err != nil {
			return 0, false, err
		}
	}
	if _, err := w.journal.WriteAt(lines, w.size); err != nil {
		_ = w.journal.Truncate(w.size) // if this fails too, readers skip the truncated line
		return 0, false, err
	}
	w.entries = append(w.entries, entries...)
	w.size += int64(len(lines))
	w.appendCount++
	return w.appendCount, w.size >= maxJournalBytes, nil
}

// syncJournal makes all appends durable, and starts sealing the journal if its size is at least maxBytes.
// The caller has locked w.syncMutex.
func (w *Writer) syncJournal(maxBytes int64) error {
	w.mutex.Lock()
	journal := w.journal
	entries := w.entries
	count := w.appendCount
	isFull := w.size >= maxBytes
	if isFull {
		w.journal = nil
		w.entries = nil
		w.size = 0
	}
	w.mutex.Unlock()
	if journal == nil {
		return errors.New("cannot sync the journal: it was closed after a failed sync")
	}
	err := journal.Sync()
	if err == nil && w.durableJournal != journal {
		w.durableJournal = journal
		err = syncDirectory(w.directory)
	}
	if isFull {
		err = cmp.Or(err, w.closeJournal(journal, entries))
	}
	if err == nil {
		w.syncedCount = count
	}
	return err
}

// closeJournal closes journal and seals its entries in the background.
func (w *Writer) closeJournal(journal *os.File, entries []*Entry) error {
	err := journal.Close()
	w.sealTasks.Go(func() error { return sealJournal(journal.Name(), entries) })
	return err
}

// Close seals the journal and releases the lock. If sealing fails, the journal remains and can be replayed.
func (w *Writer) Close() (err error) {
	defer w.releaseLocks()
	if w.stopSealTimer != nil {
		err = w.stopSealTimer()
	}
	if w.journal != nil {
		err = cmp.Or(w.closeJournal(w.journal, w.entries), err)
	}
	return cmp.Or(w.sealTasks.Wait(), err)
}
