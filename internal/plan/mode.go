package plan

// Mode is the kind of a run. It is computed from the options when the run starts, and replaced as a whole by
// ContinueAtPrompt and for the duration of a temporary run.
type Mode struct {
	IsPrompt      bool // there is no plan file
	IsFrozen      bool // the plan matches its manifest, and is restricted by it
	IsExploratory bool // --explore: published results are marked as exploratory
	IsDryRun      bool // calls are counted and priced, and no result is stored
	IsShard       bool // the run only makes calls; it prints and publishes nothing
	ContinuesPlan bool // the prompt opened at the end of a plan
}

func computeMode(options Options, isFrozen bool) Mode {
	return Mode{
		IsPrompt:      options.File == "",
		IsFrozen:      isFrozen,
		IsExploratory: options.IsExploratory,
		IsDryRun:      options.Dispatch.IsDryRun,
		IsShard:       options.Dispatch.Shard.Count > 0 && options.File != "",
	}
}
