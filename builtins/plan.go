package builtins

import (
	"fmt"
	"maps"
	"slices"

	"go.starlark.net/starlark"

	"evalsh/internal/interp"
	"evalsh/internal/manifest"
	"evalsh/internal/plan"
	"evalsh/internal/report"
	"evalsh/internal/table"
	"evalsh/internal/textfmt"
)

func init() {
	declareBuiltin(builtin{
		Signature: `plan(name, inputs = [], budget_usd = None, store = "", question = "")`,
		Help: "Declares the study that this script runs. Call it before any builtin that has a side effect.\n\n" +
			"- `name`: the name of the study.\n" +
			"- `inputs`: the files, directories and globs that the plan reads. `evalsh freeze` hashes them.\n" +
			"- `budget_usd`: the cap on the cost of all its calls, including those made before a resume.\n" +
			"- `store`: the directory of its recorded calls. The default is `data/NAME`.\n" +
			"- `question`: the heading of the report.",
		Example: `plan("step-by-step", budget_usd = 2, question = "Does asking for steps help with sums?")`,
	}, func(c *call, declaration plan.Declaration) (any, error) {
		return nil, c.run.DeclarePlan(c.ctx, declaration)
	})

	declareBuiltin(builtin{
		Signature: `param(name, default, path = False)`,
		Help: "Returns the value of `NAME=VALUE` on the command line, or a default.\n\n" +
			"- `name`: the name of the parameter.\n" +
			"- `default`: the result if the parameter is not set. The value is parsed as the type of `default`, and a list is separated by " +
			"commas.\n" +
			"- `path`: whether the value is a path relative to the working directory.",
		Example: `assert.eq(param("repeats", 5), 5)`,
		Notes:   "A frozen plan uses the values that were passed to `evalsh freeze`, and accepts no other.",
	}, func(c *call, args struct {
		Name    string
		Default any
		Path    bool
	}) (any, error) {
		value, err := c.inputs.GetParam(args.Name, args.Default, args.Path)
		if _, isSet := c.inputs.GetArgument(args.Name); isSet {
			c.paramOverrides[args.Name] = toStarlark(value)
		}
		return value, err
	})

	declareBuiltin(builtin{
		Signature: `observed(name, default)`,
		Help: "Returns the path of data that did not exist when the plan was frozen, and allows the frozen plan to read it. An example is a " +
			"directory of reviews. The hashes of the data are recorded in the receipt.\n\n" +
			"- `name`: the name with which `NAME=PATH` on the command line sets the path.\n" +
			"- `default`: the path to use if none is set.",
		Example: `reviews = observed("reviews", "reviews")
if not exists(reviews):
    wait_for("the reviews")`,
		Notes: "A path that is set on the command line also applies to later runs of the frozen plan.",
	}, func(c *call, args struct{ Name, Default string }) (any, error) {
		return c.inputs.RegisterObserved(args.Name, args.Default)
	})

	declareBuiltin(builtin{
		Signature: `exists(path)`,
		Help:      "Returns whether `path` is an existing file or directory that the plan may read.",
		Example:   `assert.eq(exists("no-such-file.csv"), False)`,
	}, func(c *call, args struct{ Path string }) (any, error) {
		return args.Path != "" && c.files.Exists(args.Path), nil
	})

	declareBuiltin(builtin{
		Signature: `out(name = "")`,
		Help:      "Returns the path of the file `name` in this run's output directory. A frozen plan can write only to that directory.",
		Example:   `assert(out("scores.csv").endswith("scores.csv"))`,
	}, func(c *call, args struct{ Name string }) (any, error) {
		return c.results.GetOutputPath(args.Name)
	})

	declareBuiltin(builtin{
		Signature: `publish(name, result)`,
		Help: "Prints a result and stores it in the output directory. The report renders the published results, and `evalsh verify` compares " +
			"them.\n\n" +
			"- `name`: the name of the result. The result named \"verdict\" becomes the headline of the report.\n" +
			"- `result`: a table, a string or a plot.",
		Example: `publish("verdict", "No clear difference.")`,
	}, func(c *call, args struct {
		Name   string
		Result publishableValue
	}) (any, error) {
		args.Result.item.Name = args.Name
		return nil, c.results.PublishResult(c.ctx, args.Result.item)
	})

	declareBuiltin(builtin{
		Signature: `stop(reason)`,
		Help:      "Ends the plan with exit status 2, because a stop rule applies. `reason` describes the rule.",
		Example: `excluded = 0
if excluded > 1:
    stop("more than one run was excluded")`,
		Notes: "Results that were already published are retained.",
	}, func(_ *call, args struct{ Reason string }) (any, error) {
		return nil, &plan.Stop{Reason: args.Reason}
	})

	declareBuiltin(builtin{
		Signature: `wait_for(what)`,
		Help: "Records that the plan needs an input that is not yet available, and continues. `what` describes the input, and appears in the " +
			"receipt and the report. Run the plan again when the input is available.",
		Example: `wait_for("the audit sheet")`,
	}, func(c *call, args struct{ What string }) (any, error) {
		c.results.AddWaitReason(args.What)
		return nil, nil
	})

	declareBuiltin(builtin{
		Signature: `git_unchanged(commit, exclude = [])`,
		Help: "Pins the repository to a commit, so that new calls are rejected if any file differs from it. Uncommitted changes count too.\n\n" +
			"- `commit`: the Git commit.\n" +
			"- `exclude`: the files and directories that may differ, relative to the plan's directory or the repository root.",
		Example: `git_unchanged("43f042d", exclude = ["evals-holdout"])`,
		Notes:   "Replayed calls are never rejected. The plan, its test, its manifest and its store are always excluded.",
	}, func(c *call, args struct {
		Commit  string
		Exclude []string
	}) (any, error) {
		return nil, c.run.AddPin(args.Commit, args.Exclude)
	})

	declareBuiltin(builtin{
		Signature: `check_manifest(path, base = "")`,
		Help: "Verifies the files of a `sha256sum` list, and returns a table with one row for each file.\n\n" +
			"- `path`: the list, which any tool may have written.\n" +
			"- `base`: the directory that its paths are relative to. The default is the list's directory.",
		Example: `assert.eq(check_manifest("manifest/FREEZE.sha256")["path"], ["greeting.txt"])`,
		Notes:   "If any file differs, the error names every file that does.",
	}, func(c *call, args struct{ Path, Base string }) (any, error) {
		hashes, err := manifest.VerifyChecksums(c.files, args.Path, args.Base)
		if err != nil {
			return nil, err
		}
		var rows []table.Dict
		for _, name := range slices.Sorted(maps.Keys(hashes)) {
			rows = append(rows, table.Dict{{Key: "path", Value: name}, {Key: "sha256", Value: hashes[name]}})
		}
		return table.FromRows(rows)
	})

	declareBuiltin(builtin{
		Signature: `save(path)`,
		Help: "Writes the statements that completed at the prompt to a new plan, the file `path`. The plan computes the same results. It " +
			"declares the files that were read, uses the values that were passed to `param`, prints the values that were displayed, and " +
			"writes its files under `out()`. The session's recorded calls are copied into the plan's store.",
		Example: `threshold = 0.2
save("pilot.star")`,
	}, func(c *call, args struct{ Path string }) (any, error) {
		statements := c.interp.GetStatements()
		for _, name := range c.paramOverrides.Keys() {
			if !interp.SetDefault(statements, name, c.paramOverrides[name]) {
				text, _ := c.inputs.GetArgument(name)
				fmt.Fprintf(c.run.GetStderr(), "the plan will give the same results only with %s\n", textfmt.EscapeControl(name+"="+text))
			}
		}
		err := c.run.SaveScript(c.ctx, args.Path, statements)
		if err == nil && len(c.results.GetPublishedResults()) == 0 {
			fmt.Fprintln(c.run.GetStderr(), `it publishes nothing yet; for a report and a result to verify, add publish("effect", ...) before you freeze it`)
		}
		return nil, err
	})
}

// publishableValue is an argument that accepts a table, a string or a plot.
type publishableValue struct{ item report.Item }

func (p *publishableValue) Unpack(value starlark.Value) error {
	var native any
	if wrapper, ok := value.(nativeWrapper); ok {
		native = wrapper.getNative()
	}
	text, isText := value.(starlark.String)
	switch native := native.(type) {
	case *table.Table:
		p.item.Table = native
	case plot:
		p.item.Plot = native.Plot
	default:
		p.item.Text = string(text)
		if !isText {
			return newTypeError(value, "a table, a string or a plot; use table([...]) or str(...)")
		}
	}
	return nil
}
