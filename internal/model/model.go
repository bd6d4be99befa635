// Package model describes a call to a language model or an agent: its request, settings, reply, error
// and price. Package provider executes the calls.
package model

// The vendors that have model families and a protocol of their own.
const (
	OpenAI    = "openai"
	Anthropic = "anthropic"
	Gemini    = "gemini"
)

// The two OpenAI APIs.
const (
	APIChat      = "chat"
	APIResponses = "responses"
)

// Model identifies a model and its endpoint. provider.ValidateModel checks it.
type Model struct {
	Vendor  string
	Name    string
	BaseURL string // from a plan; never receives a vendor's key
	KeyEnv  string // a variable NAME_API_KEY, whose value is sent only to NAME_BASE_URL
	API     string // APIChat (the default) or APIResponses
	Price   *Price // overrides the built-in table
	Batch   bool   // calls use the vendor's batch API
}

// ID returns "vendor/name", or "" for the zero Model, which a command agent may have.
func (m Model) ID() string {
	if m.Vendor == "" {
		return ""
	}
	return m.Vendor + "/" + m.Name
}
