package provider

import (
	"cmp"
	"errors"
	"fmt"
	"net/netip"
	"net/url"
	"slices"
	"strings"

	"evalsh/internal/model"
)

// Endpoint is the destination of a model's calls. It contains no API key, and may be stored.
type Endpoint struct {
	URL        string // without a trailing slash; "" for a command agent with no model
	IsLoopback bool
	IsOfficial bool // the vendor's own hosted API
}

// route is an endpoint with the variables that may supply its key.
type route struct {
	Endpoint
	keyEnvs     []string
	needsKey    bool
	isVendorURL bool // the URL is the vendor's default or comes from its URLEnv
}

// resolveModelRoute returns m's endpoint and the variables that may supply its key. Only the environment
// associates a key with a URL, so a plan cannot send a key to another host.
func resolveModelRoute(m model.Model, getenv func(string) string) (route, error) {
	vendor := GetVendor(m.Vendor)
	source, address := "base_url", m.BaseURL
	var r route
	switch {
	case m.KeyEnv != "" && !slices.Contains(vendor.KeyEnvs, m.KeyEnv):
		source = getURLEnv(m.KeyEnv)
		address = getenv(source)
		if address == "" {
			return r, fmt.Errorf("key_env: %s has no base URL; set %s to that server's base URL", m.KeyEnv, source)
		}
		r = route{keyEnvs: []string{m.KeyEnv}, needsKey: true}
	case m.BaseURL == "":
		source = vendor.URLEnv
		address = cmp.Or(getenv(source), vendor.URL)
		r = route{keyEnvs: vendor.KeyEnvs, isVendorURL: true}
	}
	u, err := parseBaseURL(address)
	if err != nil {
		return r, fmt.Errorf("%s: %w", source, err)
	}
	r.Endpoint = Endpoint{URL: u.String(), IsLoopback: isLoopback(u.Hostname()), IsOfficial: !vendor.IsSelfHosted && u.String() == vendor.URL}
	r.needsKey = r.needsKey || (r.IsOfficial && r.isVendorURL)
	if requestedURL, err := parseBaseURL(m.BaseURL); err == nil && requestedURL.String() != r.URL {
		return r, fmt.Errorf("base_url: %s belongs to %s, the value of %s, and is not sent to %s", m.KeyEnv, r.URL, source, requestedURL)
	}
	return r, nil
}

const keySuffix = "_API_KEY"

func getURLEnv(keyEnv string) string { return strings.TrimSuffix(keyEnv, keySuffix) + "_BASE_URL" }

func validateKeyEnv(m model.Model) error {
	if m.KeyEnv == "" {
		return nil
	}
	// The error omits the value, which may be an API key that was passed by mistake.
	if !strings.HasSuffix(m.KeyEnv, keySuffix) || strings.Trim(m.KeyEnv, "ABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_") != "" {
		return errors.New("key_env: the variable must be named like TOGETHER_API_KEY, and requires the matching TOGETHER_BASE_URL")
	}
	for _, vendor := range vendors {
		if slices.Contains(vendor.KeyEnvs, m.KeyEnv) && (m.BaseURL != "" || vendor.Name != m.Vendor) {
			return fmt.Errorf("key_env: %s is sent only to %s/ models without a base_url; to change their URL, set %s", m.KeyEnv, vendor.Name, vendor.URLEnv)
		}
	}
	return nil
}

// parseBaseURL validates and normalizes a base URL. Its errors omit address, which may contain a
// password.
func parseBaseURL(address string) (*url.URL, error) {
	u, err := url.Parse(strings.TrimSpace(address))
	switch {
	case err != nil || (u.Scheme != "http" && u.Scheme != "https") || u.Hostname() == "":
		return nil, errors.New("expected an HTTP or HTTPS URL such as http://127.0.0.1:8080/v1")
	case u.User != nil || u.RawQuery != "" || u.Fragment != "":
		return nil, errors.New("expected a URL with no password, query or fragment, because it is stored with every call")
	}
	u.Host = strings.ToLower(u.Host)
	u.Path, u.RawPath = strings.TrimRight(u.Path, "/"), strings.TrimRight(u.RawPath, "/")
	return u, nil
}

func isLoopback(host string) bool {
	address, err := netip.ParseAddr(host)
	return host == "localhost" || (err == nil && address.IsLoopback())
}
