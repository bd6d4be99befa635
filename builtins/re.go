package builtins

import (
	"fmt"
	"sync"

	"go.starlark.net/starlark"
	"go.starlark.net/starlarkstruct"

	"evalsh/internal/pattern"
)

// newRegexModule returns the re module with only its flag constants.
func newRegexModule() *starlarkstruct.Module {
	members := starlark.StringDict{}
	for flag, names := range map[pattern.Flags][]string{
		pattern.FlagIgnoreCase: {"I", "IGNORECASE"}, pattern.FlagMultiline: {"M", "MULTILINE"}, pattern.FlagDotAll: {"S", "DOTALL"}, pattern.FlagVerbose: {"X", "VERBOSE"},
	} {
		for _, name := range names {
			members[name] = starlark.MakeInt(int(flag))
		}
	}
	return &starlarkstruct.Module{Name: "re", Members: members}
}

// searchArgs contains the arguments that the functions of the re module share.
type searchArgs struct {
	Pattern, String string
	Flags           pattern.Flags
}

type patternKey struct {
	source string
	flags  pattern.Flags
	anchor pattern.Anchor
}

// patternCache stores compiled patterns, so that a function called on every row compiles its pattern once. It is
// cleared when it reaches maxCachedPatterns entries.
var patternCache struct {
	sync.Mutex
	compiledPatterns map[patternKey]*pattern.Pattern
}

const maxCachedPatterns = 512

func (s searchArgs) compilePattern(anchor pattern.Anchor) (*pattern.Pattern, error) {
	patternCache.Lock()
	defer patternCache.Unlock()
	key := patternKey{s.Pattern, s.Flags, anchor}
	if p := patternCache.compiledPatterns[key]; p != nil {
		return p, nil
	}
	if patternCache.compiledPatterns == nil || len(patternCache.compiledPatterns) == maxCachedPatterns {
		patternCache.compiledPatterns = map[patternKey]*pattern.Pattern{}
	}
	p, err := pattern.CompilePython(s.Pattern, s.Flags, anchor)
	patternCache.compiledPatterns[key] = p
	return p, err
}

func (s searchArgs) findMatches(anchor pattern.Anchor, limit int) ([]*matchValue, error) {
	p, err := s.compilePattern(anchor)
	if err != nil {
		return nil, err
	}
	found, err := p.FindAllMatches(s.String, limit)
	values := make([]*matchValue, len(found))
	for i, m := range found {
		values[i] = &matchValue{m, p}
	}
	return values, err
}

func newFirstMatchBuiltin(anchor pattern.Anchor) func(*call, searchArgs) (any, error) {
	return func(_ *call, a searchArgs) (any, error) {
		found, err := a.findMatches(anchor, 1)
		if len(found) == 0 {
			return nil, err
		}
		return found[0], nil
	}
}

func init() {
	declareBuiltin(builtin{
		Signature: `re.search(pattern, string, flags = 0)`,
		Help: "Returns the first match of `pattern` in `string`, or `None`.\n\n" +
			"- `pattern`: a regular expression in Python syntax. Write it as a raw string.\n" +
			"- `string`: the text to search.\n" +
			"- `flags`: any of `re.I`, `re.M`, `re.S` and `re.X`, combined with `|`.",
		Example: `assert.eq(re.search(r"(?<=is )\d+", "It is 42.").group(), "42")`,
		Notes:   "A search that exceeds its timeout is an error, and never returns `None`.",
	}, newFirstMatchBuiltin(pattern.AnchorNone))

	declareBuiltin(builtin{
		Signature: `re.match(pattern, string, flags = 0)`,
		Help:      "Returns the match of `pattern` at the start of `string`, or `None`. `flags` is as for `re.search`.",
		Example:   `assert.eq(re.match(r"\d+", "It is 42."), None)`,
	}, newFirstMatchBuiltin(pattern.AnchorStart))

	declareBuiltin(builtin{
		Signature: `re.fullmatch(pattern, string, flags = 0)`,
		Help:      "Returns the match of `pattern` against all of `string`, or `None`. `flags` is as for `re.search`.",
		Example:   `assert.true(re.fullmatch(r"yes|yes please", "yes please"))`,
	}, newFirstMatchBuiltin(pattern.AnchorFullMatch))

	declareBuiltin(builtin{
		Signature: `re.finditer(pattern, string, flags = 0)`,
		Help:      "Returns a list of all matches of `pattern` in `string`. `flags` is as for `re.search`.",
		Example:   `assert.eq([m.start() for m in re.finditer("a", "banana")], [1, 3, 5])`,
	}, func(_ *call, a searchArgs) (any, error) { return a.findMatches(pattern.AnchorNone, 0) })

	declareBuiltin(builtin{
		Signature: `re.findall(pattern, string, flags = 0)`,
		Help: "Returns a list of the text of each match of `pattern` in `string`. If `pattern` has one group, each element is the text of " +
			"that group; if it has several, each is a tuple. `flags` is as for `re.search`.",
		Example: `assert.eq(re.findall(r"(\w)=(\d)", "a=1 b=2"), [("a", "1"), ("b", "2")])`,
	}, func(_ *call, a searchArgs) (any, error) {
		found, err := a.findMatches(pattern.AnchorNone, 0)
		texts := make([]any, len(found))
		for i, m := range found {
			switch groups := m.GetGroups(""); len(groups) {
			case 0:
				texts[i], _ = m.GetGroup(0)
			case 1:
				texts[i] = groups[0]
			default:
				texts[i] = newTuple(groups...)
			}
		}
		return texts, err
	})

	declareBuiltin(builtin{
		Signature: `re.sub(pattern, repl, string, count = 0, flags = 0)`,
		Help: "Returns `string` with the matches of `pattern` replaced.\n\n" +
			"- `repl`: the replacement, in which `\\1` and `\\g<name>` refer to groups, or a function that takes a match and returns a " +
			"string.\n" +
			"- `count`: the maximum number of replacements. 0 replaces every match.\n" +
			"- `flags`: as for `re.search`.",
		Example: `assert.eq(re.sub(r"(\d),(\d)", r"\1\2", "1,250"), "1250")`,
	}, func(c *call, a struct {
		searchArgs
		Repl  starlark.Value
		Count uint32
	}) (any, error) {
		p, err := a.compilePattern(pattern.AnchorNone)
		if err != nil {
			return nil, err
		}
		replacement, err := c.buildReplacer(p, a.Repl)
		if err != nil {
			return nil, err
		}
		return p.ReplaceAllMatches(a.String, int(a.Count), replacement)
	})

	declareBuiltin(builtin{
		Signature: `re.split(pattern, string, maxsplit = 0, flags = 0)`,
		Help: "Returns the list of substrings of `string` between the matches of `pattern`. The text of any groups is included between them.\n\n" +
			"- `maxsplit`: the maximum number of splits. 0 splits at every match.\n" +
			"- `flags`: as for `re.search`.",
		Example: `assert.eq(re.split(r"\s*,\s*", "a, b ,c"), ["a", "b", "c"])`,
	}, func(_ *call, a struct {
		searchArgs
		Maxsplit uint32
	}) (any, error) {
		p, err := a.compilePattern(pattern.AnchorNone)
		if err != nil {
			return nil, err
		}
		return p.SplitText(a.String, int(a.Maxsplit))
	})

	declareBuiltin(builtin{
		Signature: `re.escape(string)`,
		Help:      "Returns a pattern that matches `string` literally.",
		Example:   `assert.eq(re.escape("1+1"), r"1\+1")`,
	}, func(_ *call, a struct{ String string }) (any, error) { return pattern.EscapeLiteral(a.String), nil })
}

func (c *call) buildReplacer(p *pattern.Pattern, repl starlark.Value) (func(pattern.Match) (string, error), error) {
	if template, ok := starlark.AsString(repl); ok {
		return p.ParseReplacement(template)
	}
	if _, ok := repl.(starlark.Callable); !ok {
		return nil, fmt.Errorf("repl: %w", newTypeError(repl, "string or function"))
	}
	return func(m pattern.Match) (string, error) {
		value, err := c.callFunction(repl, &matchValue{m, p})
		if err != nil {
			return "", err
		}
		if text, ok := starlark.AsString(value); ok {
			return text, nil
		}
		return "", fmt.Errorf("the result of repl: %w", newTypeError(value, "string"))
	}, nil
}

func newTuple(values ...any) starlark.Tuple {
	tuple := make(starlark.Tuple, len(values))
	for i, value := range values {
		tuple[i] = toStarlark(value)
	}
	return tuple
}
