package interp

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"strings"
	"testing"

	"go.starlark.net/starlark"
	"pgregory.net/rapid"

	_ "evalsh/internal/seeded"
)

// newTestInterpreter returns an Interpreter that loads from modules and has one builtin, model.
func newTestInterpreter(modules map[string]string) *Interpreter {
	model := starlark.NewBuiltin("model", func(*starlark.Thread, *starlark.Builtin, starlark.Tuple, []starlark.Tuple) (starlark.Value, error) {
		return starlark.None, nil
	})
	return New(Config{Builtins: starlark.StringDict{"model": model}, ReadModule: func(module string) ([]byte, error) {
		if src, ok := modules[module]; ok {
			return []byte(src), nil
		}
		return nil, fs.ErrNotExist
	}})
}

func discardValue(starlark.Value) error { return nil }

// The expected globals come from starlark.ExecFileOptions, which does not use the rewriter.
func TestExecEntry_MatchesFileSemantics(t *testing.T) {
	forms := []string{
		"A = B + 1", "A += B", "A, B = B, A", "[A, (B, _x)] = [1, (A, 0)]",
		"for i in range(3):\n    A = A + 1", "for A in [B, 7]:\n    B += A",
		"while A > 5:\n    A = A // 2", "if A > B:\n    A = 0\nelse:\n    B = 1",
		"def f():\n    return A * 2", "def g():\n    return f() + B", "A = g() % 100",
		"f = lambda: B", "A = len([B for B in range(A % 5)])", "def f(A = A):\n    return A",
	}
	rapid.Check(t, func(t *rapid.T) {
		entries := []string{"a, b, c = 1, 2, 3", "def g():\n    return f()", "def f():\n    return a"}
		for _, form := range rapid.SliceOfN(rapid.SampledFrom(forms), 1, 12).Draw(t, "forms") {
			names := rapid.Permutation([]string{"a", "b", "c"}).Draw(t, "names")
			entries = append(entries, strings.NewReplacer("A", names[0], "B", names[1]).Replace(form))
		}
		file := strings.Join(entries, "\n") + "\n"
		expected, err := starlark.ExecFileOptions(Dialect, new(starlark.Thread), "file", file, nil)
		if err != nil {
			t.Fatal(err)
		}
		prompt, plan, saved := newTestInterpreter(nil), newTestInterpreter(nil), newTestInterpreter(nil)
		for _, entry := range entries {
			err = errors.Join(err, prompt.ExecEntry(t.Context(), "entry", []byte(entry), discardValue))
		}
		err = errors.Join(err, plan.ExecFile(t.Context(), "file", []byte(file)), saved.ExecFile(t.Context(), "saved", []byte(BuildScript(prompt.GetStatements(), nil))))
		if err != nil {
			t.Fatal(err)
		}
		for _, in := range []*Interpreter{prompt, plan, saved} {
			for _, name := range []string{"a", "b", "c"} {
				if got := in.GetGlobals()[name]; got.String() != expected[name].String() {
					t.Fatalf("%s is %s, expected %s after\n%s", name, got, expected[name], file)
				}
			}
		}
	})
}

func TestExecFile_ReportsPositionAndHint(t *testing.T) {
	modules := map[string]string{"lib/a.star": `load("b.star", "y")` + "\nx = y\n_z = 1", "lib/b.star": "y = 2", "loop.star": `load("loop.star", "x")`}
	for src, expected := range map[string]string{
		"for model in [1]:\n    pass\nmodel()":      "plan:3:6: invalid call of non-function (int); model is a builtin",
		"def f(model):\n    return model()\nf('a')": "plan:2:17: invalid call of non-function (string); model is a builtin",
		"def f():\n    model = model()\nf()":        "referenced before assignment; model is a builtin",
		"x = 1\nx()":                                "invalid call of non-function (int)\n",
		"print(y)\ny = 1":                           "plan:1:7: undefined: y",
		"count += 1":                                "plan:1:1: undefined: count",
		`x = "%.2f" % 1`:                            `for precision write fmt(`,
		`x = f"{1}"`:                                "there are no f-strings",
		`x = "\d"`:                                  "raw string",
		"x = 2 ** 3":                                "math.pow",
		"x = 1 is None":                             "== None",
		"x = None > 1":                              "test for None first",
		"x = {1, 2}":                                "set([1, 2])",
		"x = open('a')":                             "undefined: open; read(path)",
		"x = list(range(1 << 40))":                  "list: got a range of 1099511627776 elements",
		"x = map(str, [1])":                         "undefined: map; for a list",
		"import pandas as pd":                       "help(read)",
		"x = np.mean([1])":                          "undefined: np; tables",
		"x = {**{}}":                                "a | b",
		"def f(x: int):\n    pass":                  "type annotations",
		"x = 1 && 2":                                "write and, or",
		"[1].sort()":                                "list has no .sort field or method; write sorted",
		"len?":                                      "help(name)",
		"import json":                               "need no import",
		"x = any(y for y in [])":                    "no generator expressions",
		`load("lib/a.star", "xx")`:                  `no name "xx"`,
		`load("lib/a.star", "_z")`:                  "_z is private",
		`load("lib/a.star", "len")`:                 `no name "len"`,
		`load("loop.star", "x")`:                    "loop.star loads itself",
		`load("absent.star", "x")`:                  "plan:1:22: load: file does not exist",
	} {
		t.Run(src, func(t *testing.T) {
			err := newTestInterpreter(modules).ExecFile(t.Context(), "plan", []byte(src))
			if err == nil || !strings.Contains(err.Error(), expected) {
				t.Errorf("got %v, expected %q", err, expected)
			}
		})
	}
}

func TestExecEntry_RetainsGlobalsAfterCancellation(t *testing.T) {
	in := newTestInterpreter(nil)
	ctx, cancel := context.WithCancel(t.Context())
	err := in.ExecEntry(ctx, "entry", []byte("k = 5\nk\nwhile True:\n    pass\n"), func(starlark.Value) error {
		cancel()
		return nil
	})
	if !errors.Is(err, context.Canceled) {
		t.Fatalf("got %v, expected context.Canceled", err)
	}
	if err := in.ExecEntry(t.Context(), "entry", []byte("k + _"), discardValue); err != nil {
		t.Fatal(err)
	}
	if got := in.GetGlobals()["_"].String(); got != "10" {
		t.Errorf("_ = %s, expected 10", got)
	}
}

func TestBuildScript_OmitsFailedStatements(t *testing.T) {
	in := newTestInterpreter(nil)
	for _, entry := range []string{`a = "é"; b = a[0:2]; 1 // 0; c = 3`, "nothing", "b  # shown", "model()"} {
		_ = in.ExecEntry(t.Context(), "entry", []byte(entry), discardValue) // some entries are expected to fail
	}
	const expected = "a = \"é\"\nb = a[0:2]\n_ = b  # shown\nprint(_)\nmodel()\n"
	if got := BuildScript(in.GetStatements(), nil); got != expected {
		t.Errorf("got %q, expected %q", got, expected)
	}
}

func TestBuildScript_BindsLastValueOnlyIfUsed(t *testing.T) {
	for entries, expected := range map[string]string{
		"1; 2; x = _; 3":            "print(1)\n_ = 2\nprint(_)\nx = _\nprint(3)\n",
		"f = lambda: _; 1; x = f()": "f = lambda: _\n_ = 1\nprint(_)\nx = f()\n",
	} {
		in := newTestInterpreter(nil)
		err := in.ExecEntry(t.Context(), "entry", []byte(entries), discardValue)
		if got := BuildScript(in.GetStatements(), nil); err != nil || got != expected {
			t.Errorf("got %q and %v, expected %q", got, err, expected)
		}
	}
}

func TestBuildScript_RunsDespiteUndefinedNamesInFunctions(t *testing.T) {
	in := newTestInterpreter(nil)
	for _, entry := range []string{
		"def f():\n    return tpyo", "f()", "def f(flag = False):\n    return never if flag else 2",
		"for i in [0]:\n    1 // i", "x = f()",
		"def publish(name, value):\n    pass", `publish(str(1), "same")`, `publish(str(2), "same")`, `publish("a", 1)`, `publish("a", 2)`,
	} {
		_ = in.ExecEntry(t.Context(), "entry", []byte(entry), discardValue) // some entries are expected to fail
	}
	script := BuildScript(in.GetStatements(), nil)
	saved := newTestInterpreter(nil)
	if err := saved.ExecFile(t.Context(), "saved", []byte(script)); err != nil || saved.GetGlobals()["x"].String() != "2" {
		t.Fatalf("saved script: got error %v and x = %v, expected no error and x = 2; script:\n%s", err, saved.GetGlobals()["x"], script)
	}
	for text, expected := range map[string]int{"tpyo": 0, "never = None": 1, "# A block that failed": 1, `"same"`: 2, `publish("a"`: 1} {
		if got := strings.Count(script, text); got != expected {
			t.Errorf("%s occurs %d times, expected %d, in\n%s", text, got, expected, script)
		}
	}
}

func TestAnalyzeModule_FollowsLoads(t *testing.T) {
	in := newTestInterpreter(map[string]string{
		"s/plan.star": `load("../lib/a.star", "x")` + "\nparam('n', 1)", "lib/a.star": `load("@evalsh//r.star", "y")` + "\nparam(y)",
		"@evalsh//r.star": `load("q.star", "y")`, "@evalsh//q.star": "",
	})
	info, err := AnalyzeModule("s/plan.star", in.config.ReadModule)
	if err != nil {
		t.Fatal(err)
	}
	const expected = `[s/plan.star lib/a.star @evalsh//r.star @evalsh//q.star] ["n" ""]`
	if got := fmt.Sprintf("%v %q", info.Modules, info.FirstArguments["param"]); got != expected {
		t.Errorf("got %s, expected %s", got, expected)
	}
}

// Each expected value is the result of the same expression in Python 3.
func TestExecFile_ComparesBoolsAsIntegers(t *testing.T) {
	for expression, expected := range map[string]starlark.Bool{
		"one == True": true, "False != one - 1": false, "1.0 == True": true, "True == 2": false,
		"True in [0, one]": true, "0 not in (False,)": false, `"1" == True`: false, "None == False": false,
	} {
		t.Run(expression, func(t *testing.T) {
			in := newTestInterpreter(nil)
			if err := in.ExecFile(t.Context(), "file", []byte("one = 1\nresult = "+expression)); err != nil {
				t.Fatal(err)
			}
			if got := in.GetGlobals()["result"]; got != expected {
				t.Errorf("got %v, expected %v", got, expected)
			}
		})
	}
}

func TestExecEntry_ReloadsChangedModule(t *testing.T) {
	modules := map[string]string{}
	in := newTestInterpreter(modules)
	for _, value := range []string{"1", "2"} {
		modules["a.star"] = "x = " + value
		if err := in.ExecEntry(t.Context(), "entry", []byte(`load("a.star", "x")`), discardValue); err != nil {
			t.Fatal(err)
		}
		if got := in.GetGlobals()["x"].String(); got != value {
			t.Errorf("x = %s, expected %s", got, value)
		}
	}
}
