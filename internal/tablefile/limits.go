package tablefile

import (
	"fmt"
)

// Input limits, each well above observed use. They are documented in docs/files.md.
const (
	MaxLineBytes     = 256 << 20 // bytes in a line of JSONL or a row of CSV
	MaxDocumentBytes = 1 << 30   // decompressed bytes in a file that is loaded completely
	MaxDepth         = 200       // nesting levels of lists and dicts
	MaxColumns       = 4096

	// A compressed file may expand to minDecompressionLimit bytes, or to maxCompressionRatio times the bytes read if that
	// is more.
	minDecompressionLimit = 256 << 20
	maxCompressionRatio   = 500

	// Dicts with more distinct keys than maxFields are stored as Mixed values instead of struct fields.
	maxFields = 256
	// A block has far fewer values than maxBlockCells, so a table with more cells is almost entirely None.
	maxBlockCells = 1 << 26
)

var (
	errTooDeep        = fmt.Errorf("values are nested more than %d deep, which is the limit", MaxDepth)
	errTooSparse      = fmt.Errorf("the rows share almost none of their keys, and exceed %d cells per block; put keys that vary inside one nested object", maxBlockCells)
	errTooManyColumns = fmt.Errorf("more than %d columns, which is the limit; put keys that vary inside one nested object", MaxColumns)
)
