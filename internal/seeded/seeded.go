// Package seeded makes the property tests of a package that imports it repeatable.
// RAPID_SEED or -rapid.seed chooses another seed, and -rapid.seed=0 a random one.
package seeded

import (
	"cmp"
	"flag"
	"os"

	_ "pgregory.net/rapid" // declares the flag
)

func init() { _ = flag.Set("rapid.seed", cmp.Or(os.Getenv("RAPID_SEED"), "1")) }
