package builtins

import (
	"fmt"

	"go.starlark.net/starlark"

	"evalsh/internal/pattern"
	"evalsh/internal/table"
)

// A matchValue is the Starlark match object that re.search returns.
type matchValue struct {
	pattern.Match
	compiledPattern *pattern.Pattern
}

func (m *matchValue) Type() string          { return "match" }
func (m *matchValue) Freeze()               {}
func (m *matchValue) Truth() starlark.Bool  { return true }
func (m *matchValue) Hash() (uint32, error) { return 0, fmt.Errorf("unhashable: match") }
func (m *matchValue) AttrNames() []string   { return listMethodNames(m) }

func (m *matchValue) String() string {
	text, _ := m.GetGroup(0)
	return fmt.Sprintf("<match %q>", text)
}

func (m *matchValue) Attr(name string) (starlark.Value, error) { return findMethod(m, name), nil }

// Get implements m[group], which is equivalent to m.group(group).
func (m *matchValue) Get(group starlark.Value) (starlark.Value, bool, error) {
	index, err := m.getGroupIndex(group)
	if err != nil {
		return nil, false, err
	}
	if text, ok := m.GetGroup(index); ok {
		return starlark.String(text), true, nil
	}
	return starlark.None, true, nil
}

func (m *matchValue) getGroupIndex(group starlark.Value) (int, error) {
	if name, ok := starlark.AsString(group); ok {
		return m.compiledPattern.GetGroupIndex(name)
	}
	return m.compiledPattern.GetGroupIndex(group.String())
}

func newSpanBuiltin(selectResult func(start, end int) any) func(*call, matchGroupArgs) (any, error) {
	return func(_ *call, a matchGroupArgs) (any, error) {
		index, err := a.Self.getGroupIndex(a.Group)
		return selectResult(a.Self.GetSpan(index)), err
	}
}

type matchGroupArgs struct {
	Self  *matchValue
	Group starlark.Value
}

type matchDefaultArgs struct {
	Self    *matchValue
	Default starlark.Value
}

func init() {
	declareBuiltin(builtin{
		Signature: `m.group(*groups)`, Receiver: "match",
		Help: "Returns the text of a group, or of the entire match if there is no argument. Each of `groups` is an index or a name, and " +
			"several return a tuple.",
		Example: `assert.eq(re.search(r"(?P<n>\d+) (\w+)", "3 cats").group("n", 2), ("3", "cats"))`,
		Notes:   "A group that did not participate in the match is `None`.",
	}, func(_ *call, a struct {
		Self   *matchValue
		Groups starlark.Tuple
	}) (_ any, err error) {
		if len(a.Groups) == 0 {
			a.Groups = newTuple(0)
		}
		texts := make(starlark.Tuple, len(a.Groups))
		for i := 0; i < len(texts) && err == nil; i++ {
			texts[i], _, err = a.Self.Get(a.Groups[i])
		}
		if len(texts) == 1 {
			return texts[0], err
		}
		return texts, err
	})

	declareBuiltin(builtin{
		Signature: `m.groups(default = None)`, Receiver: "match",
		Help:    "Returns a tuple of the text of every group. A group that did not participate in the match is `default`.",
		Example: `assert.eq(re.search("(a)(b)?", "a").groups(), ("a", None))`,
	}, func(_ *call, a matchDefaultArgs) (any, error) { return newTuple(a.Self.GetGroups(a.Default)...), nil })

	declareBuiltin(builtin{
		Signature: `m.groupdict(default = None)`, Receiver: "match",
		Help:    "Returns a dict of the text of every named group. A group that did not participate in the match is `default`.",
		Example: `assert.eq(re.search(r"(?P<n>\d+)", "3 cats").groupdict(), {"n": "3"})`,
	}, func(_ *call, a matchDefaultArgs) (any, error) {
		dict := table.Dict{}
		names := a.Self.compiledPattern.GetGroupNames()
		for i, text := range a.Self.GetGroups(a.Default) {
			if name := names[i+1]; name != "" {
				dict = append(dict, table.Entry{Key: name, Value: text})
			}
		}
		return dict, nil
	})

	declareBuiltin(builtin{
		Signature: `m.span(group = 0)`, Receiver: "match",
		Help:    "Returns the start and end of `group` as byte offsets, which string slices also use.",
		Example: `assert.eq(re.search("b", "éb").span(), (2, 3))`,
		Notes:   "The result is `(-1, -1)` if the group did not participate in the match.",
	}, newSpanBuiltin(func(start, end int) any { return newTuple(start, end) }))

	declareBuiltin(builtin{
		Signature: `m.start(group = 0)`, Receiver: "match",
		Help:    "Returns the byte offset of the start of `group`.",
		Example: `assert.eq(re.search("b", "ab").start(), 1)`,
	}, newSpanBuiltin(func(start, _ int) any { return start }))

	declareBuiltin(builtin{
		Signature: `m.end(group = 0)`, Receiver: "match",
		Help:    "Returns the byte offset just after the end of `group`.",
		Example: `assert.eq(re.search("b", "ab").end(), 2)`,
	}, newSpanBuiltin(func(_, end int) any { return end }))
}
