package dispatch

import (
	"fmt"
	"os"
	"slices"
	"sync"

	"evalsh/internal/vfs"
)

// spoolBufferBytes is the size above which a spool moves its buffer to a temporary file.
const spoolBufferBytes = 8 << 20

// spool is an append-only byte sequence with random access. It is safe for concurrent use.
type spool struct {
	mutex    sync.RWMutex
	file     *os.File // nil until the first flush
	fileSize int64
	buffer   []byte // the bytes after fileSize
}

// writeStrings appends values without separators, and returns the offset of the first.
func (s *spool) writeStrings(values ...string) (int64, error) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	if len(s.buffer) > spoolBufferBytes {
		if err := s.flushBuffer(); err != nil {
			return 0, fmt.Errorf("cannot write answers to the temporary directory: %w; set TMPDIR to a directory with more space", err)
		}
	}
	offset := s.fileSize + int64(len(s.buffer))
	for _, value := range values {
		s.buffer = append(s.buffer, value...)
	}
	return offset, nil
}

func (s *spool) flushBuffer() (err error) {
	if s.file == nil {
		if s.file, err = vfs.CreateTempFile(); err != nil {
			return err
		}
	}
	if _, err := s.file.WriteAt(s.buffer, s.fileSize); err != nil {
		return err
	}
	s.fileSize += int64(len(s.buffer))
	s.buffer = s.buffer[:0]
	return nil
}

// appendRange appends the size bytes at offset to destination. They must come from one call of writeStrings.
func (s *spool) appendRange(destination []byte, offset int64, size int) ([]byte, error) {
	s.mutex.RLock()
	defer s.mutex.RUnlock()
	if offset >= s.fileSize {
		return append(destination, s.buffer[offset-s.fileSize:][:size]...), nil
	}
	start := len(destination)
	destination = slices.Grow(destination, size)[:start+size]
	_, err := s.file.ReadAt(destination[start:], offset)
	return destination, err
}
