package builtins

import (
	"errors"
	"fmt"
	"reflect"

	"go.starlark.net/starlark"

	"evalsh/internal/estimate"
	"evalsh/internal/table"
)

const designSignature = `design(items, repeats = 1, rate = 0.5, criteria = 1, spread = 0, interaction = 0, identical = False, lost = 0, scale = (0, 1), arms = ("control", "treatment"), sd = 0, cluster_size = 1, looks = 1, margin = None, level = 0.95)`

func init() {
	declareBuiltin(builtin{
		Signature: `rehearse(analysis, design, effects = [0], studies = 1000, seed = 0)`,
		Help: "Runs an analysis on simulated studies, and returns a table that counts its verdicts at each true effect. Use it to measure " +
			"the false-positive rate and power of an analysis before paying for calls. `expected_calls` is the mean number of " +
			"records in a study, which depends on the effect if the design has several `looks`.\n\n" +
			"- `analysis`: a function that takes graded records and returns a label or a result table with one row.\n" +
			"- `design`: a dict that describes the simulated study. docs/statistics.md explains its keys, which have the defaults in " +
			"`" + designSignature + "`.\n" +
			"- `effects`: the true values of treatment minus control to simulate.\n" +
			"- `studies`: the number of simulated studies for each effect.\n" +
			"- `seed`: the random seed.",
		Example: `verdicts = rehearse(stats.paired, {"items": 40, "rate": 0.5}, effects = [0, 0.3], studies = 200)
assert.true(verdicts.where(effect = 0, verdict = "no clear difference")[0].share > 0.9)`,
		Notes: "The simulation calls no model and writes no file, and `analysis` may do neither.",
	}, func(c *call, a struct {
		Analysis starlark.Callable
		Design   table.Dict
		estimate.Rehearsal
	}) (any, error) {
		study, err := unpackStudy(a.Design)
		if err != nil {
			return nil, fmt.Errorf("design: %w", err)
		}
		defer c.run.DisableEffects(errors.New("not allowed inside rehearse; analysis must not call a model or write a file"))()
		return estimate.SimulateStudies(c.ctx, study, a.Rehearsal, func(records *table.Table) (any, error) {
			verdict, err := c.callFunction(a.Analysis, records)
			if err != nil {
				return nil, err
			}
			if h, ok := verdict.(nativeWrapper); ok {
				return h.getNative(), nil
			}
			return toNative(verdict)
		})
	})
}

// unpackStudy binds the entries of design to designSignature, as if they were keyword arguments.
func unpackStudy(design table.Dict) (study estimate.Study, err error) {
	keywords := toStarlark(design).(*starlark.Dict).Items()
	err = bindArguments(parseSignature(designSignature, reflect.TypeOf(study)), nil, keywords, reflect.ValueOf(&study).Elem())
	return study, err
}
