// Package mathexpr parses answers to mathematics problems, in LaTeX or plain text, and compares them by value.
//
// Rational arithmetic is exact. An irrational value has an error bound, and expressions with variables are compared at
// seeded sample points. All limits count bytes, nodes or operations, so a result never depends on the clock.
package mathexpr

import (
	"errors"
	"fmt"
	"regexp"
	"strings"
)

const (
	maxTextBytes = 4096
	maxDepth     = 64
	maxNodes     = 8192
	maxBits      = 1 << 16   // of a numerator and denominator together
	maxCost      = 2_000_000 // of one comparison; an operation on small numbers costs operationCost
)

// ErrLimit is the error for a comparison that exceeds the limits on magnitude, precision or operations.
var ErrLimit = errors.New("the value is too large or too imprecise to compare")

// Expression is a parsed answer. It is immutable.
type Expression struct {
	// interpretations has the default one first, and then others of an ambiguous notation, such as "1,250" or "log".
	interpretations []*node
}

// Tolerance is the maximum difference between equal constants. The zero value requires equality.
type Tolerance struct{ Absolute, Relative float64 }

// failure is the panic value with which parsing and evaluation abort.
type failure struct{ err error }

func abortParsing(format string, args ...any) { panic(failure{fmt.Errorf(format, args...)}) }

// catchFailure returns the error with which run aborts, or nil.
func catchFailure(run func()) (err error) {
	defer func() {
		switch recovered := recover().(type) {
		case nil:
		case failure:
			err = recovered.err
		default:
			panic(recovered)
		}
	}()
	run()
	return nil
}

var decimalCommaPattern = regexp.MustCompile(`^[$ ]*-?\d+,\d+[$ .]*$`)

// ParseExpression parses all of text as one answer: an expression, relation, collection, quantity or short phrase.
func ParseExpression(text string) (*Expression, error) {
	if len(text) > maxTextBytes {
		return nil, fmt.Errorf("text: got %d bytes, expected at most %d", len(text), maxTextBytes)
	}
	if text != "" && strings.Trim(text, "0123456789") == "" { // the most common answer
		return &Expression{[]*node{parseLiteral(text)}}, nil
	}
	text = normalizeNotation(strings.Trim(text, " $"))
	variants := []string{removeThousandsSeparators(text)}
	if variants[0] != text {
		variants = append(variants, text)
	} else if decimalCommaPattern.MatchString(text) {
		variants = append(variants, strings.Replace(text, ",", ".", 1))
	}
	if strings.Contains(text, "log") {
		variants = append(variants, strings.ReplaceAll(variants[0], "log", "ln"))
	}
	expression := &Expression{}
	for i, variant := range variants {
		err := catchFailure(func() {
			expression.interpretations = append(expression.interpretations, parseTokens(scanTokens(variant)))
		})
		if i == 0 && err != nil {
			return nil, err
		}
	}
	return expression, nil
}

// IsPhrase reports whether e consists of words, such as "no solution" or a name.
func (e *Expression) IsPhrase() bool { return e.interpretations[0].kind == phraseNode }

// MatchAnswer reports whether answer equals target. It is not symmetric: the answer "a + b = 7" matches the target "7",
// but "7" does not match "a + b = 7". The only error is ErrLimit.
func MatchAnswer(target, answer *Expression, tolerance Tolerance) (isEqual bool, err error) {
	c := &comparer{tolerance: tolerance}
	err = catchFailure(func() {
		for _, actual := range answer.interpretations {
			isEqual = isEqual || c.matchNodes(target.interpretations[0], actual)
		}
		for _, expected := range target.interpretations[1:] {
			isEqual = isEqual || c.matchNodes(expected, answer.interpretations[0])
		}
	})
	return isEqual, err
}
