package builtins

func init() {
	declareBuiltin(builtin{
		Signature: `include_transcripts(included = True)`,
		Help: "Sets whether `report.html` contains the prompts and answers. By default it does, unless the cases are held out, which is " +
			"so if `eligibility` has a `forbid` list.",
		Example: `include_transcripts(False)`,
		Notes:   "A report never contains them while an `audit` is incomplete.",
	}, func(c *call, args struct{ Included bool }) (any, error) {
		c.results.Transcripts.IsIncluded = &args.Included
		return nil, nil
	})
}
