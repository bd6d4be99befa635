package builtins

import "testing"

func TestWrapHelp_BreaksBetweenWords(t *testing.T) {
	const text = "  t.where    Keeps the rows that pass every test.\n    an_example(that, is, longer, than, the, line)"
	const expected = "  t.where    Keeps the rows that pass\n             every test.\n    an_example(that, is, longer, than, the, line)"
	if got := wrapHelp(text, 40); got != expected {
		t.Errorf("got\n%s\nexpected\n%s", got, expected)
	}
	if got := wrapHelp(text, 0); got != text {
		t.Errorf("got\n%s\nfor width 0, expected the input unchanged", got)
	}
}
