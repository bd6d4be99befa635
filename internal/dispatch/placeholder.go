package dispatch

import (
	"slices"
	"strconv"
	"strings"
	"sync"

	"evalsh/internal/model"
	"evalsh/internal/transcript"
)

// A placeholder is placeholderPrefix, the length in bytes that it represents, and placeholderSuffix.
const (
	placeholderPrefix = "(evalsh-placeholder-"
	placeholderSuffix = ")"
	// maxPlaceholderLength bounds the length that one placeholder represents.
	maxPlaceholderLength = 1 << 17
)

var getFiller = sync.OnceValue(func() string { return strings.Repeat("x", maxPlaceholderLength) })

// newPlaceholder returns a short string that, in the messages of a later call, is priced as the longest answer to request.
func newPlaceholder(request *model.Request) string {
	return placeholderPrefix + strconv.FormatInt(min(request.ResolveMaxTokens(), maxPlaceholderLength), 10) + placeholderSuffix
}

// expandPlaceholders returns call, or a copy in whose messages each placeholder has the length that it represents.
func expandPlaceholders(call *Call) *Call {
	if !slices.ContainsFunc(call.Request.Messages, func(m transcript.Message) bool { return strings.Contains(m.Content, placeholderPrefix) }) {
		return call
	}
	expanded := *call
	expanded.Request.Messages = slices.Clone(call.Request.Messages)
	for i := range expanded.Request.Messages {
		message := &expanded.Request.Messages[i]
		parts := strings.Split(message.Content, placeholderPrefix)
		for k := 1; k < len(parts); k++ {
			digits, rest, _ := strings.Cut(parts[k], placeholderSuffix)
			if length, err := strconv.ParseUint(digits, 10, 32); err == nil {
				parts[k] = getFiller()[:min(length, maxPlaceholderLength)] + rest
			}
		}
		message.Content = strings.Join(parts, "")
	}
	return &expanded
}
