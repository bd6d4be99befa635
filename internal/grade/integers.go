package grade

import (
	"bytes"

	"evalsh/internal/record"
	"evalsh/internal/table"
	"evalsh/internal/transcript"
)

// gradeIntegers is the fastPath of NewNumberGrader. It compares bytes, for an integer target and an output that is an
// integer or ends in a marked one.
func gradeIntegers(r *Row, builder *scoreBuilder, isValid []bool, targets *table.Vector) {
	outputs := r.getVector("output")
	for ; r.rowIndex < len(isValid) && isValid[r.rowIndex]; r.rowIndex++ {
		got := findFinalInteger(outputs.GetBytes(r.rowIndex))
		expected, _ := r.getScalar(targets)
		switch {
		case got == nil:
			return
		case string(got) == string(expected):
			builder.score.Floats[r.rowIndex] = 1
			builder.reason.setLabel(r.rowIndex, "")
		case len(expected) == 0 || len(expected) > maxShortDecimalBytes || expected[0] == '0' || countDigits(expected) < len(expected):
			return
		default:
			builder.reason.setLabel(r.rowIndex, reasonMismatch)
		}
		builder.status.setLabel(r.rowIndex, record.StatusValid)
		builder.appendExtractedText(r.rowIndex, got)
	}
}

// findFinalInteger returns the positive integer that is all of text, or that ends it after a common marker, or nil.
func findFinalInteger(text []byte) []byte {
	if text[len(text)-1] == '.' {
		text = text[:len(text)-1]
	}
	start := len(text)
	for start > 0 && isDigit(text[start-1]) {
		start--
	}
	if start == len(text) || len(text)-start > maxShortDecimalBytes || text[start] == '0' {
		return nil
	}
	before := scanner{text, start}
	if start > 0 && (!before.isPrecededBy("The answer is ", ". So the answer is ", "\nAnswer: ", "\nANSWER: ", "\n#### ") || transcript.StartsWithReasoning(viewAsString(text))) {
		return nil
	}
	// A further question or a reasoning block needs the full extraction. Each search starts at a rare byte, which is fast.
	if bytes.IndexByte(text, 'Q') >= 0 || bytes.Contains(text, []byte("Problem:")) || bytes.IndexByte(text, '<') >= 0 {
		return nil
	}
	return text[start:]
}
