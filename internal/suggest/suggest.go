// Package suggest builds "did you mean" errors for unknown names.
package suggest

import (
	"fmt"
	"slices"
	"strings"

	"github.com/agnivade/levenshtein"
)

const maxListedNames = 24

// FindNearest returns the element of known with the smallest case-insensitive edit distance to name, or "" if none is
// within about a third of name's length.
func FindNearest(name string, known []string) string {
	name = strings.ToLower(name)
	nearest, minDistance := "", min((len(name)+1)/3+1, len(name))
	for _, candidate := range known {
		if d := computeEditDistance(name, strings.ToLower(candidate)); d < minDistance {
			nearest, minDistance = candidate, d
		}
	}
	return nearest
}

// computeEditDistance returns the Levenshtein distance, with a transposition counted as one edit.
func computeEditDistance(a, b string) int {
	d := levenshtein.ComputeDistance(a, b)
	if d == 2 && slices.Equal(slices.Sorted(slices.Values([]rune(a))), slices.Sorted(slices.Values([]rune(b)))) {
		return 1
	}
	return d
}

// NewUnknownError returns the error for a name that is not in known. kind is a noun such as "column". The error
// suggests the nearest known name, or else lists known.
func NewUnknownError(kind, name string, known []string) error {
	if nearest := FindNearest(name, known); nearest != "" {
		return fmt.Errorf("no %s %q; did you mean %q?", kind, name, nearest)
	}
	if len(known) == 0 {
		return fmt.Errorf("no %s %q, nor any other", kind, name)
	}
	if len(known) > maxListedNames {
		known = append(known[:maxListedNames:maxListedNames], "...")
	}
	return fmt.Errorf("no %s %q; choose from %s", kind, name, strings.Join(known, ", "))
}
