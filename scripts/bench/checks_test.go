//go:build linux

package main

import "testing"

func TestCompare_DetectsDisagreement(t *testing.T) {
	const cell = `[{"claim": "C00", "model": "m", "n": 9, "estimate": 0.1, "low": -0.2, "high": 0.4000004}]`
	for _, c := range []struct {
		check         checkFunc
		evalsh, peers string
		shouldAgree   bool
	}{
		{compareIntervals, cell, "C00 m 9 0.100000 -0.200000 0.400000\n", true},
		{compareIntervals, cell, "C00 m 9 0.100000 -0.200010 0.400000\n", false},
		{compareIntervals, cell, "C00 m 8 0.100000 -0.200000 0.400000\n", false},
		{compareIntervals, cell, "C01 m 9 0.100000 -0.200000 0.400000\n", false},
		{compareIntervals, cell, "C00 m 9 nan nan nan\n", false},
		{compareIntervals, "[]", "", false},
		{compareNumbers, "3 1.5e+06\n", "3 1500000.0000001\n", true},
		{compareNumbers, "3 1.5e+06\n", "3 1500001\n", false},
		{compareNumbers, "3\n", "3 4\n", false},
	} {
		_, err := c.check(timing{output: []byte(c.evalsh)}, []timing{{name: "peer", output: []byte(c.peers)}})
		if (err == nil) != c.shouldAgree {
			t.Errorf("%q against %q: got %v, expected agreement = %v", c.evalsh, c.peers, err, c.shouldAgree)
		}
	}
}
