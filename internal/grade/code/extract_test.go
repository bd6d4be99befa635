package code

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

func TestExtractCode_SelectsSolution(t *testing.T) {
	const solution = "def f():\n    return 1"
	const documented = "def f():\n    \"\"\"\n    '''\n    f()\n    '''\n    \"\"\""
	// In these inputs, three apostrophes represent a fence.
	for name, c := range map[string]struct{ answer, expected string }{
		"no block":                {"    return 1\n", "    return 1"},
		"prose around":            {"Here:\n'''python\n" + solution + "\n'''\nDone.", solution},
		"untagged":                {"'''\n" + solution + "\n'''", solution},
		"CRLF":                    {"'''Python\r\ndef f():\r\n    return 1\r\n'''\r\n", solution},
		"tildes":                  {"~~~py\n" + solution + "\n~~~", solution},
		"fences share lines":      {"Here: '''python\n" + solution + "'''\nDone.", solution},
		"truncated":               {"'''python\n" + solution, solution},
		"opened by the prompt":    {solution + "\n'''\n", solution},
		"in a list":               {"1. Write:\n   '''python\n   def f():\n       return 1\n   '''", solution},
		"function body":           {"'''python\n    return 1\n'''", "    return 1"},
		"example after":           {"'''python\n" + solution + "\n'''\n'''python\nprint(f())\n'''", solution},
		"tests after":             {"'''python\n" + solution + "\n'''\n'''python\ndef test_f():\n    f()\n'''", solution},
		"example before":          {"'''python\nf() == 1\n'''\n'''python\n" + solution + "\n'''", solution},
		"correction":              {"'''python\ndef f():\n    return 0\n'''\nNo:\n'''python\n" + solution + "\n'''", solution},
		"other language first":    {"'''bash\npip install x\n'''\n'''python\nprint(1)\n'''", "print(1)"},
		"sample input and output": {"'''\n1 2\n'''\n'''python\nprint(3)\n'''\n'''\n3\n'''", "print(3)"},
		"fence in a docstring":    {"'''python\n" + documented + "\n'''", documented},
		"unfenced docstring":      {documented, documented},
	} {
		t.Run(name, func(t *testing.T) {
			actual := extractCode(strings.ReplaceAll(c.answer, "'''", "```"), true)
			if diff := cmp.Diff(strings.ReplaceAll(c.expected, "'''", "```"), actual); diff != "" {
				t.Errorf("(-expected +actual):\n%s", diff)
			}
		})
	}
}

func TestExtractCode_SkipsOutputBlocksInOtherLanguages(t *testing.T) {
	if actual := extractCode("```text\n3\n```\n```c\nint main() {}\n```", false); actual != "int main() {}" {
		t.Errorf("got %q, expected the contents of the C block", actual)
	}
}
