package grade

import "strings"

// scanner is an offset in a text.
type scanner struct {
	text   []byte
	offset int
}

func (s *scanner) getRemainder() []byte { return s.text[s.offset:] }

// consumeAny advances past the first of options that is a prefix of the remaining text, and reports whether there was
// one.
func (s *scanner) consumeAny(options ...string) bool {
	rest := viewAsString(s.getRemainder())
	for _, option := range options {
		if rest != "" && rest[0] == option[0] && strings.HasPrefix(rest, option) {
			s.offset += len(option)
			return true
		}
	}
	return false
}

// isPrecededBy reports whether the text before the offset ends in one of options.
func (s *scanner) isPrecededBy(options ...string) bool {
	before := viewAsString(s.text[:s.offset])
	for _, option := range options {
		if before != "" && before[s.offset-1] == option[len(option)-1] && strings.HasSuffix(before, option) {
			return true
		}
	}
	return false
}

// tryParse calls parse, and restores the offset if it returns false.
func (s *scanner) tryParse(parse func() bool) bool {
	start := s.offset
	if parse() {
		return true
	}
	s.offset = start
	return false
}

// consumeSpacedToken is consumeAny with an optional space on each side.
func (s *scanner) consumeSpacedToken(options ...string) bool {
	return s.tryParse(func() bool {
		s.consumeAny(" ")
		found := s.consumeAny(options...)
		s.consumeAny(" ")
		return found
	})
}

func (s *scanner) consumeDigits() []byte {
	digits := s.getRemainder()[:countDigits(s.getRemainder())]
	s.offset += len(digits)
	return digits
}
