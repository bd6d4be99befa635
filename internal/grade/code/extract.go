package code

import (
	"regexp"
	"slices"
	"strings"
	"sync"
)

var (
	// An opening fence may follow prose on its line, and a closing fence may follow code.
	getOpeningPattern = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile("^([ \t]*)(?:[^`]*[:.] *)?(`{3,}|~{3,}) *([^`\\s]*)[^`]*$")
	})
	getDefinitionPattern = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`(?m)^(?:async |pub |public |export )*(?:def|class|func|fn|function) +(\w+)`)
	})
)

var (
	pythonLanguages = []string{"python", "python3", "py", "py3"}
	outputLanguages = []string{"text", "txt", "plaintext", "output", "console", "pycon"}
)

// codeBlock is a fenced block of Markdown.
type codeBlock struct{ language, code string }

// extractCode returns the code block of answer, or all of answer if it has none. Of several blocks, it returns the
// first that defines a function or class, unless a later one defines those names again; answers often add examples
// of use, and sometimes correct themselves. With isPython, it prefers blocks that are not in another language.
func extractCode(answer string, isPython bool) string {
	blocks := listCodeBlocks(answer)
	if len(blocks) == 0 {
		return strings.TrimSuffix(strings.TrimRight(answer, " \r\n"), "\n```") // closes a block that the prompt opened
	}
	candidates := slices.DeleteFunc(slices.Clone(blocks), func(block codeBlock) bool {
		if isPython {
			return block.language != "" && !slices.Contains(pythonLanguages, block.language)
		}
		return slices.Contains(outputLanguages, block.language)
	})
	if len(candidates) == 0 {
		return blocks[0].code
	}
	selected := candidates[0]
	for _, block := range candidates[1:] {
		if block.supersedes(selected) {
			selected = block
		}
	}
	return selected.code
}

// supersedes reports whether b is a better choice than the earlier block.
func (b codeBlock) supersedes(earlier codeBlock) bool {
	names := listDefinitions(b.code)
	earlierNames := listDefinitions(earlier.code)
	if len(names) == 0 && len(earlierNames) == 0 {
		return earlier.language == "" && b.language != "" // an untagged block is often sample input
	}
	return !slices.ContainsFunc(earlierNames, func(name string) bool { return !slices.Contains(names, name) })
}

func listDefinitions(code string) (names []string) {
	for _, match := range getDefinitionPattern().FindAllStringSubmatch(code, -1) {
		names = append(names, match[1])
	}
	return names
}

// listCodeBlocks returns the blocks of text that are not blank. The last one may lack its closing fence.
func listCodeBlocks(text string) (blocks []codeBlock) {
	lines := strings.Split(strings.ReplaceAll(text, "\r\n", "\n"), "\n")
	quoteCount := 0 // if it is odd, the line is in a docstring of unfenced code
	for i := 0; i < len(lines); i++ {
		quoteCount += strings.Count(lines[i], `"""`)
		if quoteCount%2 == 1 || !strings.Contains(lines[i], "```") && !strings.Contains(lines[i], "~~~") {
			continue
		}
		match := getOpeningPattern().FindStringSubmatch(lines[i])
		if match == nil {
			continue
		}
		body := readBlockLines(lines[i+1:], match[1], match[2])
		i += len(body)
		if code := strings.TrimRight(strings.Join(body, "\n"), " \n"); code != "" {
			blocks = append(blocks, codeBlock{strings.ToLower(match[3]), code})
		}
	}
	return blocks
}

// readBlockLines returns lines up to and including that of the closing fence, without indent and that fence.
func readBlockLines(lines []string, indent, fence string) (body []string) {
	quoteCount := 0
	for _, line := range lines {
		line = strings.TrimPrefix(line, indent)
		quoteCount += strings.Count(line, `"""`)
		code, isClosed := strings.CutSuffix(strings.TrimRight(line, " \t"), fence)
		if line == fence || isClosed && quoteCount%2 == 0 && !strings.Contains(code, "#") {
			return append(body, strings.TrimRight(code, fence[:1]))
		}
		body = append(body, line)
	}
	return body
}
