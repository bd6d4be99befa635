package grade

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"

	"evalsh/internal/table"
)

// NewJSONGrader returns a grader that passes an output, or its last code block, that is JSON, has all of keys, and
// equals target if that is set. field, such as "answer.city", selects the member to check.
func NewJSONGrader(target Target, field string, keys []string) *Grader {
	check := func(r *Row) (Result, error) {
		expected := target.getExpectedValue(r)
		switch {
		case r.Output == nil:
			return NewUngradedResult(ReasonNoOutput), nil
		case target.isSet() && expected == nil:
			return NewUngradedResult(reasonNoTarget), nil
		}
		return checkJSON(r.Output, expected, field, keys), nil
	}
	return &Grader{Kind: "json", Text: field, Scale: NewUnitScale(), RequiredColumns: target.getRequiredColumns(), Check: check}
}

func checkJSON(output []byte, expected any, field string, keys []string) Result {
	got, ok := decodeJSON(output)
	if !ok {
		got, ok = decodeJSON(findLastFencedBlock(output))
	}
	if !ok {
		got, ok = decodeJSON(FindLastInlineBlock(output))
	}
	if !ok {
		return NewUnextractedResult("the output is not JSON")
	}
	got, ok = getJSONMember(got, field)
	if !ok {
		return NewUnextractedResult(fmt.Sprintf("the JSON has no field %q", field))
	}
	extracted, _ := json.Marshal(got) // a decoded value always encodes
	if text, ok := got.(string); ok {
		extracted = []byte(text)
	}
	for _, key := range keys {
		if _, ok := getJSONMember(got, key); !ok {
			return NewVerdictResult(false, extracted, fmt.Sprintf("the JSON has no key %q", key))
		}
	}
	return NewVerdictResult(expected == nil || matchesJSONTarget(got, expected), extracted, reasonMismatch)
}

// matchesJSONTarget reports whether got equals expected. A string expected is compared both as is and decoded as JSON.
func matchesJSONTarget(got, expected any) bool {
	text, isText := expected.(string)
	decoded, ok := decodeJSON([]byte(table.FormatValue(expected)))
	if !isText {
		return ok && isEqualJSON(removeNullMembers(got), removeNullMembers(decoded))
	}
	return got == text || ok && isEqualJSON(got, decoded)
}

func decodeJSON(text []byte) (value any, ok bool) {
	decoder := json.NewDecoder(bytes.NewReader(text))
	decoder.UseNumber()
	ok = json.Valid(text) && decoder.Decode(&value) == nil
	return value, ok
}

// findLastFencedBlock returns the content of the last closed CommonMark code block in text, or nil.
// A fence is three or more backticks or tildes, and a closing fence is at least as long as the opening one.
func findLastFencedBlock(text []byte) (block []byte) {
	var openingFence []byte
	start, offset := 0, 0
	for line := range bytes.Lines(text) {
		trimmed := bytes.TrimSpace(line)
		switch {
		case openingFence != nil:
			if bytes.HasPrefix(trimmed, openingFence) && len(bytes.Trim(trimmed, string(openingFence[:1]))) == 0 {
				block = text[start:offset]
				openingFence = nil
			}
		case bytes.HasPrefix(trimmed, []byte("```")), bytes.HasPrefix(trimmed, []byte("~~~")):
			info := bytes.TrimLeft(trimmed, string(trimmed[:1]))
			if !bytes.Contains(info, []byte("`")) {
				openingFence = trimmed[:len(trimmed)-len(info)]
				start = offset + len(line)
			}
		}
		offset += len(line)
	}
	return block
}

// FindLastInlineBlock returns the text between the last two fences, which may be in the middle of a
// line, without the name of its language, or nil.
func FindLastInlineBlock(text []byte) []byte {
	parts := getFencePattern().Split(string(text), -1)
	if len(parts) < 3 {
		return nil
	}
	block := []byte(parts[len(parts)-2])
	if name, code, ok := bytes.Cut(block, []byte("\n")); ok && len(name) > 0 && isLetter(name[0]) && !bytes.ContainsAny(name, "{[") {
		return code
	}
	if len(block) >= 4 && bytes.EqualFold(block[:4], []byte("json")) {
		return block[4:]
	}
	return block
}

var getFencePattern = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile("`{3,}|~{3,}") })

// getJSONMember returns the member of value at the dotted path, and whether it exists.
func getJSONMember(value any, path string) (any, bool) {
	if path == "" {
		return value, true
	}
	step, rest, _ := strings.Cut(path, ".")
	switch v := value.(type) {
	case map[string]any:
		if member, ok := v[path]; ok {
			return member, true
		}
		if member, ok := v[step]; ok {
			return getJSONMember(member, rest)
		}
	case []any:
		if i, err := strconv.Atoi(step); err == nil && 0 <= i && i < len(v) {
			return getJSONMember(v[i], rest)
		}
	}
	return nil, false
}

// removeNullMembers deletes the null members of value in place, since a table's dict does not distinguish them from
// absent ones.
func removeNullMembers(value any) any {
	switch v := value.(type) {
	case map[string]any:
		maps.DeleteFunc(v, func(_ string, member any) bool { return removeNullMembers(member) == nil })
	case []any:
		for _, elem := range v {
			removeNullMembers(elem)
		}
	}
	return value
}

func isEqualJSON(got, expected any) bool {
	switch a := got.(type) {
	case map[string]any:
		b, ok := expected.(map[string]any)
		return ok && maps.EqualFunc(a, b, isEqualJSON)
	case []any:
		b, ok := expected.([]any)
		return ok && slices.EqualFunc(a, b, isEqualJSON)
	case json.Number:
		b, ok := expected.(json.Number)
		return ok && (a == b || parseLiteral([]byte(a)).isEqualTo(parseLiteral([]byte(b)), Tolerance{}))
	}
	return got == expected
}
