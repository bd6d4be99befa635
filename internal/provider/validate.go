package provider

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"evalsh/internal/model"
)

// ParseModel parses and validates an ID of the form "vendor/name". The name may contain slashes.
func ParseModel(id string) (model.Model, error) {
	prefix, name, _ := strings.Cut(id, "/")
	m := model.Model{Vendor: prefix, Name: name}
	for _, vendor := range vendors {
		if slices.Contains(vendor.Aliases, prefix) {
			m.Vendor = vendor.Name
		}
	}
	if name == "" {
		return m, fmt.Errorf("model: got %q, expected VENDOR/NAME, such as \"anthropic/claude-haiku-4-5\"; the vendors are %s", id, formatVendorNames(includeAll))
	}
	return m, ValidateModel(m)
}

func includeAll(Vendor) bool { return true }

// ValidateModel checks every constraint on m that does not depend on the environment.
func ValidateModel(m model.Model) error {
	vendor := GetVendor(m.Vendor)
	switch {
	case vendor.Name == "":
		return fmt.Errorf("unknown vendor %q: expected one of %s; for another compatible server use \"openai/NAME\" with base_url", m.Vendor, formatVendorNames(includeAll))
	case m.Name == "":
		return errors.New("model: got an empty name, expected VENDOR/NAME")
	case m.API != "" && m.API != model.APIChat && m.API != model.APIResponses:
		return fmt.Errorf("api: got %q, expected %q or %q", m.API, model.APIChat, model.APIResponses)
	case m.API != "" && vendor.Protocol != model.OpenAI:
		return fmt.Errorf("api: got %q, but %s has only one API; omit api", m.API, m.Vendor)
	case m.Batch && !vendor.SupportsBatches:
		return newBatchUnsupportedError(m)
	}
	if m.BaseURL != "" {
		if _, err := parseBaseURL(m.BaseURL); err != nil {
			return fmt.Errorf("base_url: %w", err)
		}
	}
	if m.Price != nil {
		if err := m.Price.Validate(); err != nil {
			return err
		}
	}
	return validateKeyEnv(m)
}

func newBatchUnsupportedError(m model.Model) error {
	names := formatVendorNames(func(vendor Vendor) bool { return vendor.SupportsBatches })
	return model.Errorf(model.KindFatal, "batch: only API calls to these vendors can be batched: %s; omit batch for %s", names, m.ID())
}

// ValidateRequest returns an error if r cannot be sent to its vendor or agent unchanged.
func ValidateRequest(r *model.Request) error {
	if r.Agent == nil || r.Model.Vendor != "" {
		if err := ValidateModel(r.Model); err != nil {
			return err
		}
	}
	if err := r.ValidateContent(); err != nil {
		return err
	}
	if r.Agent == nil {
		return validateVendorSettings(r.Model, r.Settings)
	}
	if r.Agent.Kind == model.ClaudeCode && GetVendor(r.Model.Vendor).Protocol != model.Anthropic {
		return fmt.Errorf("model: got %q for Claude Code, expected \"anthropic/NAME\"", r.Model.ID())
	}
	return nil
}

func validateVendorSettings(m model.Model, s model.Settings) error {
	vendor := GetVendor(m.Vendor)
	switch {
	case len(s.Stop) > 0 && m.API == model.APIResponses:
		return errors.New("stop: the Responses API has no stop sequences; omit stop, or use api = \"chat\"")
	case vendor.MaxTemperature > 0 && s.Temperature != nil && *s.Temperature > vendor.MaxTemperature:
		return fmt.Errorf("temperature: got %v for %s, expected 0 to %v", *s.Temperature, m.ID(), vendor.MaxTemperature)
	case vendor.HasInt32Seed && s.Seed != nil && *s.Seed != int64(int32(*s.Seed)):
		return fmt.Errorf("seed: got %d for %s, expected a signed 32-bit integer", *s.Seed, m.ID())
	}
	return nil
}
