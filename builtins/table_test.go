package builtins

import (
	"io"
	"path/filepath"
	"testing"

	"evalsh/internal/plan"
)

// BenchmarkFunctionPerRow measures table methods that call a function on 100,000 rows. The baseline is a loop with
// the same number of calls.
func BenchmarkFunctionPerRow(b *testing.B) {
	opened, err := plan.OpenRun(plan.Options{File: filepath.Join(b.TempDir(), "bench.star"), Stdout: io.Discard, Stderr: io.Discard})
	if err != nil {
		b.Fatal(err)
	}
	session := New(opened)
	run := func(b *testing.B, src string) {
		if err := session.ExecFile(b.Context(), "bench.star", []byte(src)); err != nil {
			b.Fatal(err)
		}
	}
	run(b, `t = table([{"x": i / 3, "arm": "control", "usage": {"tokens": i}} for i in range(100000)])`)
	for _, c := range []struct{ name, src string }{
		{"baseline", `[f(0.5) for f in [lambda x: x > 1000.0] for i in range(100000)]`},
		{"where", `t.where(lambda r: r.x > 1000.0)`},
		{"derive", `t.derive(y = lambda r: r.x * 2)`},
		{"text", `t.derive(y = lambda r: r.arm + "!")`},
		{"nested", `t.derive(y = lambda r: r.usage["tokens"])`},
	} {
		b.Run(c.name, func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				run(b, c.src)
			}
		})
	}
}
