package traces

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/klauspost/compress/zip"
	"github.com/klauspost/compress/zstd"
	"github.com/valyala/fastjson"

	"evalsh/internal/parallel"
	"evalsh/internal/tablefile"
)

// sampleBatchSize is the number of samples that are decoded in parallel before they are added.
const sampleBatchSize = 1024

// readInspectArchive reads a .eval file: a zip archive with a header and one member per sample.
func readInspectArchive(f *logFile) error {
	opened, err := f.files.Open(f.name)
	if err != nil {
		return err
	}
	defer opened.Close()
	byName, err := openArchive(opened)
	if err != nil {
		return err
	}
	// A killed run has only _journal/start.json.
	headerFile := cmp.Or(byName["header.json"], byName["_journal/start.json"])
	if headerFile == nil {
		return errors.New("not an Inspect log: the archive has no header.json")
	}
	header, err := new(memberParser).parseMember(headerFile)
	if err != nil {
		return fmt.Errorf("member %s: %w", headerFile.Name, err)
	}
	log, err := newInspectLog(header)
	if err != nil {
		return err
	}
	members, err := listSampleMembers(byName)
	if err != nil {
		return err
	}
	for batch := range slices.Chunk(members, sampleBatchSize) {
		if err := log.readMembers(f, batch); err != nil {
			return err
		}
	}
	log.checkTotals(f, header)
	return nil
}

// openArchive returns the members of a zip archive by name. For a duplicate name the last member is used, as in
// Inspect.
func openArchive(file *os.File) (map[string]*zip.File, error) {
	size, err := file.Seek(0, io.SeekEnd)
	if err != nil {
		return nil, err
	}
	archive, err := zip.NewReader(file, size)
	if err != nil {
		return nil, fmt.Errorf("invalid or truncated zip archive: %w", err)
	}
	archive.RegisterDecompressor(zstd.ZipMethodWinZip, zstd.ZipDecompressor())
	byName := map[string]*zip.File{}
	var uncompressedSize uint64 // the zip reader rejects a member that exceeds its declared size
	for _, member := range archive.File {
		byName[member.Name] = member
		uncompressedSize += min(member.UncompressedSize64, 1<<50)
		if uncompressedSize > computeMaxUncompressedSize(size) {
			return nil, fmt.Errorf("the uncompressed size exceeds the limit of %d MiB for an archive of %d KiB", computeMaxUncompressedSize(size)>>20, size>>10)
		}
	}
	return byName, nil
}

// computeMaxUncompressedSize returns the limit, in bytes, on the uncompressed content of an archive of size bytes.
func computeMaxUncompressedSize(size int64) uint64 { return max(256<<20, 1000*uint64(size)) }

// listSampleMembers returns the sample members sorted by epoch and id, which is their order in a JSON log.
func listSampleMembers(byName map[string]*zip.File) ([]*zip.File, error) {
	type sampleKey struct {
		epoch, digits int
		member        *zip.File
	}
	var sortKeys []sampleKey
	for _, name := range slices.Sorted(maps.Keys(byName)) {
		sample, ok := strings.CutPrefix(name, "samples/")
		if !ok || !strings.HasSuffix(name, ".json") {
			continue
		}
		epochOffset := strings.LastIndex(sample, "_epoch_")
		epoch, err := strconv.Atoi(strings.TrimSuffix(sample[min(epochOffset+len("_epoch_"), len(sample)):], ".json"))
		if epochOffset < 0 || err != nil {
			return nil, fmt.Errorf("member name: got %s, expected samples/ID_epoch_N.json; chunked samples are not supported", name)
		}
		p := sampleKey{epoch: epoch, member: byName[name]}
		if _, err := strconv.Atoi(sample[:epochOffset]); err == nil {
			p.digits = epochOffset
		}
		sortKeys = append(sortKeys, p)
	}
	slices.SortStableFunc(sortKeys, func(a, b sampleKey) int { return cmp.Or(a.epoch-b.epoch, a.digits-b.digits) })
	members := make([]*zip.File, len(sortKeys))
	for i, p := range sortKeys {
		members[i] = p.member
	}
	return members, nil
}

// memberParser parses archive members, and reuses its buffers between them.
type memberParser struct {
	parser            fastjson.Parser
	text, trimmedText bytes.Buffer
}

func (log *inspectLog) readMembers(f *logFile, members []*zip.File) error {
	samples := make([]*inspectSample, len(members))
	err := parallel.RunTasks(f.ctx, len(members), func(i int) error {
		parser := memberParsers.Get().(*memberParser)
		defer memberParsers.Put(parser)
		v, err := parser.parseMember(members[i])
		if err != nil {
			return fmt.Errorf("member %s: %w", members[i].Name, err)
		}
		samples[i] = log.parseSample(v)
		return nil
	})
	for i := 0; err == nil && i < len(samples); i++ {
		err = log.addSample(f, samples[i])
	}
	return err
}

var memberParsers = sync.Pool{New: func() any { return new(memberParser) }}

func (p *memberParser) parseMember(member *zip.File) (*fastjson.Value, error) {
	if member.UncompressedSize64 > tablefile.MaxDocumentBytes {
		return nil, errTooLarge
	}
	r, err := member.Open()
	if err != nil {
		return nil, err
	}
	defer r.Close()
	p.text.Reset()
	if _, err := p.text.ReadFrom(r); err != nil {
		return nil, err
	}
	if v := p.parseWithoutEvents(); v != nil {
		return v, nil
	}
	return parseJSON(&p.parser, p.text.Bytes())
}

// parseWithoutEvents parses the buffered sample with its events array emptied, because events are large and unused. It
// returns nil unless both ends of the removed range are at the top level of the sample.
func (p *memberParser) parseWithoutEvents() *fastjson.Value {
	const opening, closing = `,"events":[`, `],"model_usage":`
	before, rest, _ := bytes.Cut(p.text.Bytes(), []byte(opening))
	end := bytes.LastIndex(rest, []byte(closing))
	if end < 0 {
		return nil
	}
	p.trimmedText.Reset()
	p.trimmedText.Write(before)
	p.trimmedText.WriteString(opening)
	p.trimmedText.Write(rest[end:])
	if v, err := p.parser.ParseBytes(p.trimmedText.Bytes()); err == nil && hasKeys(v, "events", "model_usage") {
		return v
	}
	return nil
}
