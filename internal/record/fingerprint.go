package record

import (
	"evalsh/internal/digest"
	"evalsh/internal/table"
)

// ComputeFingerprint returns the first 16 hex digits of the SHA-256 of value's text. It is the id of a case that has
// none.
func ComputeFingerprint(value any) string {
	return digest.ComputeHex(table.FormatValue(value))[:16]
}
