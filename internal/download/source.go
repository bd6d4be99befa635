package download

import (
	"cmp"
	"errors"
	"fmt"
	"net/http"
	"net/netip"
	"net/url"
	"os"
	"path"
	"regexp"
	"strings"
)

const maxRedirects = 10

var (
	// datasetPattern captures the repository, revision and file of an hf:// URL. Only a `refs/` revision contains slashes.
	datasetPattern = regexp.MustCompile(`^hf://datasets/([\w-][\w.-]*/[\w-][\w.-]*)(?:@(refs/convert/[\w.-]+|refs/pr/\d+|[^/]+))?/(.*[^/])$`)
	// unportablePattern matches a character that a file system or a glob treats specially.
	unportablePattern = regexp.MustCompile(`[^\pL\pN_.+-]`)
)

// getHubEndpoint returns the base URL of hf:// URLs, without a trailing slash.
func getHubEndpoint() string {
	return strings.TrimRight(cmp.Or(os.Getenv("HF_ENDPOINT"), "https://huggingface.co"), "/")
}

// resolveURL returns the HTTP URL that text denotes.
func resolveURL(text string) (*url.URL, error) {
	if strings.HasPrefix(text, "hf://") {
		match := datasetPattern.FindStringSubmatch(text)
		if match == nil || strings.Contains(match[3], "*") {
			return nil, fmt.Errorf("url: got %q, expected one file, as hf://datasets/OWNER/NAME[@REVISION]/FILE", text)
		}
		revision := strings.ReplaceAll(cmp.Or(match[2], "main"), "%2F", "/")
		escapedFile := (&url.URL{Path: match[3]}).EscapedPath()
		text = fmt.Sprintf("%s/datasets/%s/resolve/%s/%s", getHubEndpoint(), match[1], url.PathEscape(revision), escapedFile)
	}
	source, err := url.Parse(text)
	if err != nil {
		return nil, fmt.Errorf("url: %w", errors.Unwrap(err))
	}
	if source.Host == "" || source.Scheme != "https" && !isLoopbackHTTP(source) {
		return nil, fmt.Errorf("url: got %q, expected https://HOST/FILE or hf://datasets/OWNER/NAME/FILE", formatURL(source))
	}
	return source, nil
}

func isLoopbackHTTP(u *url.URL) bool {
	address, _ := netip.ParseAddr(u.Hostname()) // the zero address is not loopback
	return u.Scheme == "http" && (u.Hostname() == "localhost" || address.IsLoopback())
}

// formatURL returns u without its user information and query, which may contain credentials.
func formatURL(u *url.URL) string {
	return (&url.URL{Scheme: u.Scheme, Host: u.Host, Path: u.Path}).String()
}

// getFileName returns a portable file name with the extension of source's path.
func getFileName(source *url.URL) string {
	const maxRunes = 60 // of at most 4 bytes each
	name := []rune(unportablePattern.ReplaceAllString(path.Base(source.Path), "_"))
	return cmp.Or(strings.Trim(string(name[max(0, len(name)-maxRunes):]), "._"), "file")
}

func isHubURL(u *url.URL) bool {
	hub, err := url.Parse(getHubEndpoint())
	return err == nil && u.Scheme == hub.Scheme && strings.EqualFold(u.Host, hub.Host)
}

// checkRedirect is http.Client.CheckRedirect. The client itself would forward Authorization to another port or a subdomain.
func checkRedirect(request *http.Request, previous []*http.Request) error {
	request.Header.Del("Referer")
	first := previous[0].URL
	if request.URL.Scheme != first.Scheme || request.URL.Host != first.Host {
		request.Header.Del("Authorization")
	}
	switch {
	case len(previous) > maxRedirects:
		return permanentError{fmt.Errorf("got more than %d redirects", maxRedirects)}
	case request.URL.Scheme != "https" && !(isLoopbackHTTP(first) && isLoopbackHTTP(request.URL)):
		return permanentError{fmt.Errorf("got a redirect to %s, expected https", formatURL(request.URL))}
	}
	return nil
}
