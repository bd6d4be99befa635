package plan

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"

	"evalsh/internal/interp"
	"evalsh/internal/runlog"
	"evalsh/internal/suggest"
)

// Inputs supplies a run's command-line arguments and observed data, and records them and its seeds for the receipt.
type Inputs struct {
	env          *environment
	isArgRead    map[string]bool
	observations map[string]runlog.Observation
	seeds        []string
}

func newInputs(env *environment) *Inputs {
	return &Inputs{env: env, isArgRead: map[string]bool{}, observations: map[string]runlog.Observation{}}
}

// GetArgument returns the unparsed value of the argument name=VALUE, and whether the command line or the
// manifest has it.
func (in *Inputs) GetArgument(name string) (text string, isSet bool) {
	if text, isSet = in.env.options.Args[name]; isSet {
		return text, true
	}
	return in.env.source.getParam(name, false)
}

// GetParam returns the argument name=VALUE parsed as the type of defaultValue, or defaultValue if it is not set.
// If isPath is true, VALUE is resolved against the working directory. A frozen plan uses the arguments of freeze,
// and rejects any other.
func (in *Inputs) GetParam(name string, defaultValue any, isPath bool) (any, error) {
	in.isArgRead[name] = true
	text, isSet := in.env.options.Args[name]
	switch {
	case !isSet || in.env.mode.IsFrozen && !in.env.source.overridesParam(name, text):
		text, isSet = in.env.source.getParam(name, isPath)
	case in.env.mode.IsFrozen:
		return nil, newFrozenParamError(name)
	case isPath:
		text = resolveArgumentPath(text)
	}
	switch {
	case !isSet:
		return defaultValue, nil
	case isPath:
		return text, nil
	}
	value, err := parseParam(text, defaultValue)
	if err != nil {
		return nil, fmt.Errorf("%s=%s: %w", name, text, err)
	}
	return value, nil
}

// parseParam parses text as the type of defaultValue. A list is comma-separated, and has the element type of
// defaultValue's first element. Any other type, and the elements of an empty list, yield strings.
func parseParam(text string, defaultValue any) (any, error) {
	switch defaultValue := defaultValue.(type) {
	case bool:
		if value, err := strconv.ParseBool(text); err == nil {
			return value, nil
		}
		return nil, errors.New("expected true or false")
	case int64:
		if value, err := strconv.ParseInt(text, 10, 64); err == nil {
			return value, nil
		}
		return nil, errors.New("expected an integer, because the default is one")
	case float64:
		if value, err := strconv.ParseFloat(text, 64); err == nil && !math.IsNaN(value) {
			return value, nil
		}
		return nil, errors.New("expected a number")
	case []any:
		var defaultElement any
		if len(defaultValue) > 0 {
			defaultElement = defaultValue[0]
		}
		list := []any{}
		for field := range strings.FieldsFuncSeq(text, func(r rune) bool { return r == ',' }) {
			element, err := parseParam(strings.TrimSpace(field), defaultElement)
			if err != nil {
				return nil, err
			}
			list = append(list, element)
		}
		return list, nil
	}
	return text, nil
}

// RegisterObserved returns the path of data created after freezing, allows the plan to read it, and records its
// hashes. The path, which need not exist, comes from the command line, the last receipt or defaultPath, in that order.
func (in *Inputs) RegisterObserved(name, defaultPath string) (string, error) {
	if frozenRun := in.env.frozenRun; frozenRun != nil && frozenRun.GetLastReceipt() != nil {
		defaultPath = cmp.Or(frozenRun.GetLastReceipt().Observations[name].Path, defaultPath)
	}
	in.isArgRead[name] = true
	observation, err := in.hashObservedFiles(name, defaultPath)
	if err != nil {
		return "", err
	}
	if observation.Path != "" {
		in.observations[name] = observation
	}
	if in.env.policy != nil {
		for file := range observation.Files {
			in.env.policy.AllowReading(in.env.files.GetAbsolutePath(file))
		}
	}
	return observation.Path, nil
}

// hashObservedFiles hashes the files at the argument name=PATH, or at path if that is not set.
func (in *Inputs) hashObservedFiles(name, path string) (runlog.Observation, error) {
	if text, isSet := in.GetArgument(name); isSet {
		path = in.env.files.GetRelativePath(resolveArgumentPath(text))
	}
	if path == "" {
		return runlog.Observation{}, nil
	}
	hashes, err := in.env.source.directory.HashPaths([]string{path}, nil)
	return runlog.Observation{Path: path, Files: hashes}, err
}

// matchesObservations reports whether the current arguments and files yield exactly the observations in recorded.
func (in *Inputs) matchesObservations(recorded map[string]runlog.Observation) (bool, error) {
	for _, name := range slices.AppendSeq(slices.Collect(maps.Keys(in.env.options.Args)), maps.Keys(recorded)) {
		if _, isParam := in.env.source.getParam(name, false); isParam {
			continue
		}
		current, err := in.hashObservedFiles(name, recorded[name].Path)
		if err != nil || !current.IsEqual(recorded[name]) {
			return false, err
		}
	}
	return true, nil
}

// RecordSeed adds description, which names a builtin and its seed, to the receipt once.
func (in *Inputs) RecordSeed(description string) {
	if !slices.Contains(in.seeds, description) {
		in.seeds = append(in.seeds, description)
	}
}

// checkArgs rejects, before any call, each argument that static analysis shows the plan cannot accept.
func (in *Inputs) checkArgs() error {
	options := in.env.options
	if len(options.Args) == 0 || in.env.mode.IsPrompt {
		return nil
	}
	moduleInfo, err := interp.AnalyzeModule(options.File, in.env.source.readModule)
	if err != nil {
		return err
	}
	const computedName = "" // represents a name that is not a string literal
	paramNames := moduleInfo.FirstArguments["param"]
	observedNames := moduleInfo.FirstArguments["observed"]
	knownNames := slices.Concat(paramNames, observedNames)
	for _, name := range slices.Sorted(maps.Keys(options.Args)) {
		switch {
		case slices.Contains(observedNames, name) && !in.env.source.overridesParam(name, options.Args[name]):
			return fmt.Errorf("%s: got observed data, expected a param; pass %s=PATH to evalsh run", name, name)
		case slices.Contains(observedNames, name):
		case in.env.mode.IsFrozen && in.env.source.overridesParam(name, options.Args[name]) && (slices.Contains(paramNames, name) || slices.Contains(paramNames, computedName)):
			return newFrozenParamError(name)
		case !slices.Contains(knownNames, name) && !slices.Contains(knownNames, computedName):
			return suggest.NewUnknownError("param", name, knownNames)
		}
	}
	return nil
}

// checkArgsRead rejects an argument that the plan did not read, which checkArgs misses if the plan computes its names.
func (in *Inputs) checkArgsRead() error {
	args := in.env.options.Args
	for _, name := range slices.Sorted(maps.Keys(args)) {
		if !in.isArgRead[name] {
			return fmt.Errorf("the plan never read %s=%s, so it had no effect; omit it", name, args[name])
		}
	}
	return nil
}
