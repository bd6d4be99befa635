package display

import (
	"fmt"
	"math"
	"strconv"
	"strings"

	"evalsh/internal/table"
)

// None is how a missing value is shown.
const None = "None"

// FormatValue formats a cell value like Starlark's str. It does not escape control characters.
func FormatValue(value any) string {
	switch v := value.(type) {
	case nil:
		return None
	case string:
		return v
	case bool:
		if v {
			return "True"
		}
		return "False"
	case float64:
		return formatFloat(v)
	case []any:
		return "[" + formatMembers(len(v), func(i int) string { return formatQuoted(v[i]) }) + "]"
	case table.Dict:
		return "{" + formatMembers(len(v), func(i int) string { return v[i].Key + ": " + formatQuoted(v[i].Value) }) + "}"
	}
	return fmt.Sprint(value)
}

func formatQuoted(value any) string {
	if text, ok := value.(string); ok {
		return strconv.Quote(text)
	}
	return FormatValue(value)
}

func formatMembers(n int, formatMember func(i int) string) string {
	const maxMembers = 200
	parts := make([]string, min(n, maxMembers))
	for i := range parts {
		parts[i] = formatMember(i)
	}
	if n > maxMembers {
		parts = append(parts, "…")
	}
	return strings.Join(parts, ", ")
}

// formatFloat formats x with four decimals or four significant digits, whichever is more precise.
func formatFloat(x float64) string {
	size := math.Abs(x)
	if x != 0 && !(size >= 1e-6 && size < 1e15) {
		return strconv.FormatFloat(x, 'g', 4, 64)
	}
	text := strings.TrimRight(strconv.FormatFloat(x, 'f', max(4, computePrecision(size, 4)), 64), "0")
	if strings.HasSuffix(text, ".") {
		text += "0"
	}
	return text
}

// computePrecision returns the number of decimals that gives a number of magnitude size the requested significant
// digits.
func computePrecision(size float64, significant int) int {
	if size == 0 {
		return significant - 1
	}
	return max(0, significant-1-int(math.Floor(math.Log10(size))))
}
