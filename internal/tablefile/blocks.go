package tablefile

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"runtime"
	"slices"
	"sync"

	"evalsh/internal/parallel"
)

// blockBytes is the size of the text that one goroutine parses at a time, and thus of a row group.
const blockBytes = 8 << 20

// textBlock is a range of complete rows of a text file.
type textBlock struct {
	text        []byte
	index, line int
}

// blockReader splits a stream into blocks.
type blockReader struct {
	reader io.Reader
	// findRowsEnd returns the length of the longest prefix of text that consists of complete rows.
	findRowsEnd func(text []byte) int
	size        int
	remainder   []byte
	index, line int
	isDone      bool
}

func findLinesEnd(text []byte) int { return bytes.LastIndexByte(text, '\n') + 1 }

// readBlock reads the next block into buffer. The block's text is empty at the end of the stream.
func (b *blockReader) readBlock(buffer []byte) (textBlock, error) {
	text := append(buffer[:0], b.remainder...)
	end := 0
	for readSize := b.size; end == 0; readSize = min(len(text), MaxLineBytes+1-len(text)) {
		if len(text) > MaxLineBytes {
			return textBlock{}, &lineError{b.line, fmt.Errorf("the row exceeds the limit of %d MiB", MaxLineBytes>>20)}
		}
		var err error
		if text, err = b.appendBytes(text, readSize); err != nil {
			return textBlock{}, err
		}
		if b.isDone {
			end = len(text)
			break
		}
		end = b.findRowsEnd(text)
	}
	next := textBlock{text[:end], b.index, b.line}
	b.remainder = append(b.remainder[:0], text[end:]...)
	b.index++
	b.line += countLines(next.text)
	return next, nil
}

// appendBytes reads n bytes, or all that remain, and appends them to text.
func (b *blockReader) appendBytes(text []byte, n int) ([]byte, error) {
	for end := len(text) + n; len(text) < end && !b.isDone; {
		if len(text) == cap(text) {
			text = slices.Grow(text, max(64<<10, min(15*len(text), end-len(text)+64<<10)))
		}
		read, err := b.reader.Read(text[len(text):min(cap(text), end)])
		text = text[:len(text)+read]
		b.isDone = err != nil
		if b.isDone && !errors.Is(err, io.EOF) {
			return nil, err
		}
	}
	return text, nil
}

// parseBlocks calls parse on each block concurrently, and returns the error of the earliest block that failed.
func (b *blockReader) parseBlocks(ctx context.Context, parse func(textBlock) error) error {
	var (
		mu          sync.Mutex
		firstErr    error
		failedIndex int
	)
	recordError := func(index int, err error) {
		if err != nil && (firstErr == nil || index < failedIndex) {
			firstErr, failedIndex = err, index
		}
	}
	err := parallel.RunTasks(ctx, min(runtime.GOMAXPROCS(0), maxWorkers), func(int) error {
		var current textBlock
		var err error
		for {
			mu.Lock()
			recordError(current.index, err)
			if firstErr == nil {
				current, err = b.readBlock(current.text)
				recordError(b.index, err)
			}
			stop := firstErr != nil || len(current.text) == 0 || ctx.Err() != nil
			mu.Unlock()
			if stop {
				return nil
			}
			err = parse(current)
		}
	})
	if err != nil {
		return err
	}
	return firstErr
}

// maxWorkers limits the number of blocks in memory at once. A single reader is too slow to saturate more workers.
const maxWorkers = 16

// produceInOrder calls produce for 0 to n-1 in concurrent batches, and calls consume with the results in index order.
func produceInOrder[T any](ctx context.Context, n int, produce func(i int) (T, error), consume func(T) error) error {
	batch := min(2*runtime.GOMAXPROCS(0), maxWorkers)
	for start := 0; start < n; start += batch {
		results := make([]T, min(batch, n-start))
		err := parallel.RunTasks(ctx, len(results), func(i int) (err error) {
			results[i], err = produce(start + i)
			return err
		})
		for i := 0; i < len(results) && err == nil; i++ {
			err = consume(results[i])
		}
		if err != nil {
			return err
		}
	}
	return nil
}
