package textfmt

import (
	"errors"
	"fmt"
	"slices"
	"strings"
)

// NewListError returns an error whose message is heading followed by one indented line for each of the first 20
// problems, and the count of the others. It returns nil if problems is empty.
func NewListError(heading string, problems []string) error {
	const maxListedCount = 20
	if len(problems) == 0 {
		return nil
	}
	if omittedCount := len(problems) - maxListedCount; omittedCount > 0 {
		problems = append(slices.Clone(problems[:maxListedCount]), fmt.Sprintf("and %d more", omittedCount))
	}
	return errors.New(heading + ":\n  " + strings.Join(problems, "\n  "))
}
