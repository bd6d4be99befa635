package store

import "sync"

// maxCachedGroups bounds the row groups in a groupCache.
const maxCachedGroups = 4

// groupCache retains the row groups that were decoded last, so that many small jobs do not each decode the same group.
// It is safe for concurrent use.
type groupCache struct {
	mutex      sync.Mutex
	groups     [maxCachedGroups]cachedGroup // a ring buffer
	entryCount int
}

// cachedGroup is the reply fields of consecutive rows of file, from the row start.
type cachedGroup struct {
	file     *storeFile
	startRow int
	entries  []*Entry
}

func (c *groupCache) addGroup(group cachedGroup) {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	c.groups[c.entryCount%maxCachedGroups] = group
	c.entryCount++
}

// findGroup returns the group that contains the row of indexEntry.
func (c *groupCache) findGroup(indexEntry *IndexEntry) (group cachedGroup, isCached bool) {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	for _, group := range c.groups {
		if group.file == indexEntry.file && group.startRow <= indexEntry.row && indexEntry.row < group.startRow+len(group.entries) {
			return group, true
		}
	}
	return cachedGroup{}, false
}
