package plan

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"evalsh/internal/manifest"
	"evalsh/internal/textfmt"
	"evalsh/internal/vfs"
)

// setParams sets s.params to the NAME=VALUE arguments of freeze.
func (s *source) setParams(args map[string]string) {
	s.params = manifest.Params{Values: args, Paths: map[string]string{}}
	for name, value := range args {
		// Whether a param is a path is unknown until the plan reads it, which may be after plan().
		_, err := vfs.New(".").ExpandPath(value)
		path := s.directory.GetRelativePath(resolveArgumentPath(value))
		if value != "" && err == nil && path != value {
			s.params.Paths[name] = path
		}
	}
}

// loadParams sets s.params to those of the plan's manifest, if it has a valid one, without checking its files.
func (s *source) loadParams() {
	if planManifest, _ := s.fileSet.ReadManifest(); planManifest != nil {
		s.params = planManifest.Metadata.Params
	}
}

// getParam returns the frozen value of name. If isPath is true, it is relative to the plan's directory.
func (s *source) getParam(name string, isPath bool) (text string, isSet bool) {
	text, isSet = s.params.Values[name]
	if isPath {
		text = cmp.Or(s.params.Paths[name], text)
	}
	return text, isSet
}

// overridesParam reports whether the argument name=text differs from the frozen value of name, or there is none.
func (s *source) overridesParam(name, text string) bool {
	frozenText, isSet := s.params.Values[name]
	return !isSet || text != frozenText
}

// formatFreezeCommand returns the command that freezes a re-analysis of the plan, with the same params.
func (s *source) formatFreezeCommand() string {
	words := []string{"evalsh freeze --keep-calls", textfmt.QuoteShellWord(s.displayPath)}
	for _, name := range slices.Sorted(maps.Keys(s.params.Values)) {
		words = append(words, textfmt.QuoteShellWord(name+"="+s.params.Values[name]))
	}
	return strings.Join(words, " ")
}

func newFrozenParamError(name string) error {
	return fmt.Errorf("the plan is frozen, so %s cannot be overridden; pass --explore, or freeze a new version with %s=VALUE", name, name)
}
