package runlog

import (
	"encoding/json"
	"fmt"
	"path"

	"evalsh/internal/digest"
	"evalsh/internal/vfs"
)

// linksDirectory is the subdirectory of a plan's declared store that lists its runs in other stores.
const linksDirectory = "other-stores"

// WriteStoreLink records in declaredStore that the run summary is in another store.
func WriteStoreLink(declaredStore *vfs.FS, summary RunSummary) error {
	text, err := json.MarshalIndent(summary, "", "  ")
	if err != nil {
		return err
	}
	name := fmt.Sprintf("%s-%d-%s.json", summary.Version, summary.Number, ShortenID(digest.ComputeHex([]byte(summary.Store))))
	return declaredStore.WriteFile(path.Join(linksDirectory, name), append(text, '\n'))
}

// ListStoreLinks returns the runs that WriteStoreLink recorded in declaredStore. It omits unreadable files.
func ListStoreLinks(declaredStore *vfs.FS) (links []RunSummary) {
	names, _ := declaredStore.ExpandPath(path.Join(linksDirectory, "*.json"))
	for _, name := range names {
		var link RunSummary
		text, err := declaredStore.ReadFile(name)
		if err == nil && json.Unmarshal(text, &link) == nil {
			links = append(links, link)
		}
	}
	return links
}
