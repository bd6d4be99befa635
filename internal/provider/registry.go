package provider

import (
	"context"
	"fmt"
	"net/http"
	"strings"
	"sync"

	"evalsh/internal/model"
)

// Driver creates the client for one protocol or kind of agent.
type Driver func(Connection) (Client, error)

// Connection contains everything that a Driver may use to reach an endpoint. A Driver must not read a
// key or URL from the environment.
type Connection struct {
	Endpoint
	Vendor *Vendor           // the zero descriptor for an agent without a model
	Key    string            // may be empty
	Header map[string]string // the values of Vendor.HeaderEnv; some may be empty
	HTTP   *http.Client      // shared; returns a *model.Error for any status other than 2xx
	Env    []string          // an agent's environment: inheritedVariables, and this endpoint's URL and key
}

// Registry creates and caches the client for each endpoint. It is safe for concurrent use.
type Registry struct {
	getenv  func(string) string
	drivers map[string]Driver

	mutex   sync.Mutex
	clients map[clientKey]*redactingClient
}

type clientKey struct{ driver, vendor, baseURL, keyEnv string }

// NewRegistry returns a Registry that reads variables through getenv. drivers is keyed by
// Vendor.Protocol or model.Agent.Kind.
func NewRegistry(getenv func(string) string, drivers map[string]Driver) *Registry {
	return &Registry{getenv: getenv, drivers: drivers, clients: map[clientKey]*redactingClient{}}
}

// ResolveEndpoint returns the endpoint of m. It requires no API key.
func (registry *Registry) ResolveEndpoint(m model.Model) (Endpoint, error) {
	r, err := registry.resolveRoute(m)
	return r.Endpoint, err
}

func (registry *Registry) resolveRoute(m model.Model) (route, error) {
	if m.Vendor == "" {
		return route{}, nil
	}
	if err := ValidateModel(m); err != nil {
		return route{}, err
	}
	r, err := resolveModelRoute(m, registry.getenv)
	if err != nil {
		return r, fmt.Errorf("%s: %w", m.ID(), err)
	}
	return r, nil
}

// GetClient returns the cached client for r's model and agent. It sends nothing. Its errors, such as a
// missing key or program or an invalid URL, are KindFatal.
func (registry *Registry) GetClient(r *model.Request) (Client, error) {
	client, err := registry.getRedactingClient(r)
	if err != nil {
		return nil, err
	}
	return client, nil
}

// GetBatcher returns the batch API for r's model, or a KindFatal error if there is none.
func (registry *Registry) GetBatcher(r *model.Request) (Batcher, error) {
	if r.Agent != nil || !GetVendor(r.Model.Vendor).SupportsBatches {
		return nil, newBatchUnsupportedError(r.Model)
	}
	client, err := registry.getRedactingClient(r)
	if err != nil {
		return nil, err
	}
	batcher, ok := client.innerClient.(Batcher)
	if !ok {
		return nil, model.Errorf(model.KindFatal, "%s has no batch API", r.Model.ID())
	}
	return redactingBatcher{batcher, client}, nil
}

func (registry *Registry) getRedactingClient(r *model.Request) (*redactingClient, error) {
	key := clientKey{GetVendor(r.Model.Vendor).Protocol, r.Model.Vendor, r.Model.BaseURL, r.Model.KeyEnv}
	if r.Agent != nil {
		key.driver = r.Agent.Kind
	}
	registry.mutex.Lock()
	defer registry.mutex.Unlock()
	if registry.clients[key] == nil {
		client, err := registry.createClient(key.driver, r.Model)
		if err != nil {
			return nil, model.Errorf(model.KindFatal, "%v", err)
		}
		registry.clients[key] = client
	}
	return registry.clients[key], nil
}

func (registry *Registry) createClient(driver string, m model.Model) (*redactingClient, error) {
	r, err := registry.resolveRoute(m)
	if err != nil {
		return nil, err
	}
	c := Connection{Endpoint: r.Endpoint, Vendor: GetVendor(m.Vendor), HTTP: getHTTPClient()}
	for _, name := range r.keyEnvs {
		if c.Key == "" {
			c.Key = strings.TrimSpace(registry.getenv(name))
		}
	}
	if c.Key == "" && r.needsKey && driver != model.Command {
		return nil, fmt.Errorf("%s needs a key: set %s", m.ID(), strings.Join(r.keyEnvs, " or "))
	}
	if r.isVendorURL {
		c.Header = map[string]string{}
		for header, variable := range c.Vendor.HeaderEnv {
			c.Header[header] = registry.getenv(variable)
		}
	}
	c.Env = registry.buildAgentEnv(c)
	if registry.drivers[driver] == nil {
		return nil, fmt.Errorf("this program was built without %q", driver)
	}
	inner, err := registry.drivers[driver](c)
	if err != nil {
		return nil, err
	}
	return &redactingClient{innerClient: inner, secrets: registry.collectSecrets(c.Key), keyHint: r.formatKeyHint()}, nil
}

// inheritedVariables lists the variables that an agent inherits: search paths, locale, certificates and
// proxies.
var inheritedVariables = []string{
	"PATH", "LANG", "LC_ALL", "SystemRoot", "ComSpec", "PATHEXT", "SSL_CERT_FILE", "NODE_EXTRA_CA_CERTS",
	"HTTPS_PROXY", "HTTP_PROXY", "NO_PROXY", "https_proxy", "http_proxy", "no_proxy",
}

func (registry *Registry) buildAgentEnv(c Connection) []string {
	var env []string
	set := func(name, value string) {
		if value != "" {
			env = append(env, name+"="+value)
		}
	}
	for _, name := range inheritedVariables {
		set(name, registry.getenv(name))
	}
	// A protocol has the name of the vendor whose variables its SDKs read.
	if v := GetVendor(c.Vendor.Protocol); v.Name != "" {
		set(v.URLEnv, c.URL)
		for _, name := range v.KeyEnvs {
			set(name, c.Key)
		}
	}
	return env
}

func (r route) formatKeyHint() string {
	if len(r.keyEnvs) == 0 {
		return "a base_url in a plan receives no vendor's key: set NAME_API_KEY and NAME_BASE_URL, and pass key_env = \"NAME_API_KEY\""
	}
	return "check " + strings.Join(r.keyEnvs, " or ")
}

// redactingClient redacts API keys from the replies and errors of inner.
type redactingClient struct {
	innerClient Client
	secrets     secrets
	keyHint     string
}

func (registry *redactingClient) Call(ctx context.Context, r *model.Request) (*model.Reply, error) {
	if ctx.Err() != nil {
		return nil, model.Errorf(model.KindRetry, "the call was not sent: %v", ctx.Err())
	}
	reply, err := registry.innerClient.Call(ctx, r)
	if err != nil {
		return nil, registry.sanitizeError(verifyRejection(model.AsError(err), r))
	}
	reply.PrepareFollowUp(r)
	registry.secrets.redactReply(reply)
	return reply, nil
}

// sanitizeError returns nil if err is nil, and otherwise a *model.Error with keys redacted and a single-line
// message.
func (registry *redactingClient) sanitizeError(err error) error {
	if err == nil {
		return nil
	}
	e := *model.AsError(err)
	e.Message = sanitizeMessage(registry.secrets.redactText(e.Message, minKeyLengthInError))
	if e.Status == http.StatusUnauthorized {
		e.Message += "; " + registry.keyHint
	}
	if e.PartialReply != nil {
		e.PartialReply.Native = "" // a failed call has no follow-up
		registry.secrets.redactReply(e.PartialReply)
	}
	return &e
}

type redactingBatcher struct {
	Batcher
	redactor *redactingClient
}

func (b redactingBatcher) SubmitBatch(ctx context.Context, tag string, items []BatchItem) (string, error) {
	if len(items) == 0 {
		return "", model.Errorf(model.KindFailed, "the batch is empty")
	}
	id, err := b.Batcher.SubmitBatch(ctx, tag, items)
	return id, b.redactor.sanitizeError(err)
}

func (b redactingBatcher) FindBatch(ctx context.Context, s Submission) (string, error) {
	id, err := b.Batcher.FindBatch(ctx, s)
	return id, b.redactor.sanitizeError(err)
}

func (b redactingBatcher) PollBatch(ctx context.Context, id string) (BatchState, error) {
	state, err := b.Batcher.PollBatch(ctx, id)
	if state.Failure != nil {
		state.Failure = model.AsError(b.redactor.sanitizeError(state.Failure))
	}
	return state, b.redactor.sanitizeError(err)
}

func (b redactingBatcher) ReadResults(ctx context.Context, id string, getRequest func(string) *model.Request, onResult func(BatchResult) error) error {
	if getRequest == nil {
		getRequest = func(string) *model.Request { return nil }
	}
	var callbackErr error
	err := b.Batcher.ReadResults(ctx, id, getRequest, func(result BatchResult) error {
		if result.Err != nil {
			result.Err = model.AsError(b.redactor.sanitizeError(verifyRejection(result.Err, getRequest(result.ID))))
		} else {
			b.redactor.secrets.redactReply(result.Reply)
		}
		callbackErr = onResult(result)
		return callbackErr
	})
	if callbackErr != nil {
		return callbackErr
	}
	return b.redactor.sanitizeError(err)
}
