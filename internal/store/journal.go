package store

import (
	"bytes"
	"encoding/json"
	"os"
	"strconv"
)

// journalLine is the JSON form of an entry in a journal.
type journalLine struct {
	Version int `json:"v"`
	*Entry
}

func encodeLines(entries []*Entry) ([]byte, error) {
	var lines bytes.Buffer
	encoder := json.NewEncoder(&lines)
	encoder.SetEscapeHTML(false)
	for _, e := range entries {
		if err := encoder.Encode(journalLine{formatVersion, e}); err != nil {
			return nil, err
		}
	}
	return lines.Bytes(), nil
}

// readJournal returns the entries of the journal at path. It skips lines that a crash or a full disk truncated: their
// AppendEntries did not return successfully, so no result depends on them.
func readJournal(path string) ([]*Entry, error) {
	data, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	var entries []*Entry
	for text := range bytes.Lines(data) {
		l := journalLine{Entry: new(Entry)}
		err := json.Unmarshal(text, &l)
		if l.Version > formatVersion {
			return nil, checkVersion(path, strconv.Itoa(l.Version))
		}
		_, keyErr := ParseKey(l.Key)
		if err == nil && keyErr == nil {
			entries = append(entries, l.Entry)
		}
	}
	return entries, nil
}
