package plan

import (
	"fmt"
	"slices"

	"evalsh/internal/runlog"
	"evalsh/internal/vfs"
)

// openDeclaredStore returns the store that plan() declares, regardless of --store.
func (e *environment) openDeclaredStore() *vfs.FS {
	declared := *e
	options := *e.options
	options.Store = ""
	declared.options = &options
	return vfs.NewConfined(e.source.root, declared.getStoreRoot())
}

// getStoreName returns "" for the declared store, and otherwise --store, relative to the plan's directory.
func (e *environment) getStoreName() string {
	switch {
	case e.getStoreRoot() == e.openDeclaredStore().GetAbsolutePath("."):
		return ""
	case e.options.storeURL != "":
		return e.options.storeURL
	}
	return e.files.GetRelativePath(e.getStoreRoot())
}

// findOtherStore returns a store besides that of e in which the frozen version has started a run, or "".
func (e *environment) findOtherStore() string {
	declaredStore := e.openDeclaredStore()
	planID := e.source.manifest.ID
	if e.getStoreName() != "" && runlog.CountRuns(declaredStore.GetAbsolutePath("."), planID) > 0 {
		return vfs.FormatPath(declaredStore.GetAbsolutePath("."))
	}
	links := runlog.ListStoreLinks(declaredStore)
	if index := slices.IndexFunc(links, func(link runlog.RunSummary) bool { return link.Version == runlog.ShortenID(planID) }); index >= 0 {
		return links[index].Store
	}
	return ""
}

// openRunInNewStore returns first, the first run of an empty store, with RerunReason set from --rerun. It returns an
// error unless --rerun is set exactly when the version has run in another store. A shard or dry run may omit it.
func (r *Run) openRunInNewStore(first *runlog.FrozenRun) (*runlog.FrozenRun, error) {
	shortID := runlog.ShortenID(r.env.source.manifest.ID)
	otherStore := r.env.findOtherStore()
	switch {
	case otherStore == "" && r.Options.RerunReason != "":
		return nil, fmt.Errorf("--rerun: plan %s has no run to repeat; omit --rerun", shortID)
	case otherStore != "" && r.Options.RerunReason == "" && !r.env.mode.IsShard && !r.env.mode.IsDryRun:
		return nil, fmt.Errorf("plan %s has a run in the store %s; use that store, or pass --rerun REASON to start a run in %s",
			shortID, otherStore, vfs.FormatPath(r.env.getStoreRoot()))
	}
	first.RerunReason = r.Options.RerunReason
	return first, nil
}

// linkStore records summary in the declared store if the run is in another store. A failure is only a warning,
// because a plan in a read-only directory must be able to run with --store.
func (e *environment) linkStore(summary runlog.RunSummary) {
	summary.Store = e.getStoreName()
	if summary.Store == "" || e.mode.IsShard {
		return
	}
	if err := runlog.WriteStoreLink(e.openDeclaredStore(), summary); err != nil {
		fmt.Fprintln(e.options.Stderr, "the study's history in its declared store omits this run:", err)
	}
}
