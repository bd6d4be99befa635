package traces

import (
	"io/fs"
	"os"
	"path/filepath"
	"testing"

	"evalsh/internal/record"
	"evalsh/internal/tablefile"
	"evalsh/internal/vfs"
)

// FuzzLoad passes arbitrary bytes to every format. A load may fail, but every record that it returns must be well
// formed.
func FuzzLoad(f *testing.F) {
	err := filepath.WalkDir("testdata", func(name string, entry fs.DirEntry, err error) error {
		if extension, _ := tablefile.GetExtension(name); extension == ".json" || extension == ".jsonl" {
			seed, err := tablefile.ReadText(vfs.New("."), name)
			if len(seed) < 32<<10 {
				f.Add(seed)
			}
			return err
		}
		return err
	})
	if err != nil {
		f.Fatal(err)
	}
	log := formatInspectLog("a", "1", "q", `{"k":"C"}`)
	f.Add([]byte(log))
	f.Add([]byte(buildArchive("header.json", log, uint64(len(log)))))
	dir := f.TempDir()
	f.Fuzz(func(t *testing.T, data []byte) {
		if err := os.WriteFile(filepath.Join(dir, "log.json"), data, 0o666); err != nil {
			t.Fatal(err)
		}
		for _, format := range formats {
			l, err := tryLoad(t, dir, "log.json", Options{Format: format.name})
			if err != nil {
				continue
			}
			scores := l.getValues("score")
			for i, status := range l.getValues("status") {
				if status == nil || status != record.StatusValid && scores[i] != nil {
					t.Errorf("%s, row %d: got status %v and score %v, expected a status, and a score only if valid", format.name, i, status, scores[i])
				}
			}
			l.applyVerb(record.ListToolCalls)
		}
	})
}
