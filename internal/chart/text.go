package chart

import (
	"math"
	"slices"
	"strings"

	"evalsh/internal/textfmt"
)

// padLines escapes texts, truncates each to limit cells, and pads them to equal width.
func padLines(texts []string, limit int) []string {
	lines, width := make([]string, len(texts)), 0
	for i, text := range texts {
		lines[i] = textfmt.TruncateLine(text, limit)
		width = max(width, textfmt.MeasureWidth(lines[i]))
	}
	for i, line := range lines {
		lines[i] += strings.Repeat(" ", width-textfmt.MeasureWidth(line))
	}
	return lines
}

// joinCells joins the non-empty cells with two spaces, and trims trailing spaces.
func joinCells(cells ...string) string {
	return strings.TrimRight(strings.Join(slices.DeleteFunc(cells, func(cell string) bool { return cell == "" }), "  "), " ")
}

// renderBars returns a labeled bar for each of values. maxValue is the value of a full-length bar.
func renderBars(labels []string, values []float64, maxValue float64, format func(float64) string, width int) []string {
	labels = padLines(labels, width/2)
	lines := make([]string, len(labels))
	for i, value := range values {
		cells := max(8, min(40, width-textfmt.MeasureWidth(labels[i])-12))
		eighths := int(math.Ceil(max(0, min(value/maxValue, 1)) * float64(8*cells)))
		bar := strings.Repeat("█", eighths/8) + []string{"", "▏", "▎", "▍", "▌", "▋", "▊", "▉"}[eighths%8]
		lines[i] = labels[i] + " │" + bar + " " + format(value)
	}
	return lines
}
