package dispatch

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"

	"evalsh/internal/dispatch/limit"
	"evalsh/internal/model"
	"evalsh/internal/provider"
)

// The maximum concurrency of an endpoint if Job.Concurrency is 0.
const (
	defaultModelConcurrency   = 256
	defaultProgramConcurrency = 4
)

type endpointKey struct {
	model       model.Model // without its price
	agentKind   string
	executorURL string // of Call.Executor
}

// endpointState is the dispatcher's state for one model at one endpoint, or for one Call.Executor.
type endpointState struct {
	name, url  string
	executor   Executor
	model      *modelExecutor // equal to executor, or nil for a Call.Executor
	routingErr error          // why url is unknown, which prevents new calls but no replay
	gate       *limit.Gate
	history    answerHistory

	// maxBatchedCalls bounds the batched requests of one round, or is 0 if no limit is known.
	maxBatchedCalls atomic.Int64

	// hasBatchResponse is true once a request to the batch API has succeeded in this process.
	hasBatchResponse atomic.Bool

	mutex          sync.Mutex
	rejections     map[string][]rejection // by encodeSettings of the requested settings
	maxObservedUSD float64                // of the calls that cost more than their maximum cost
}

// rejection is a setting that a model rejected, with the vendor's message.
type rejection struct {
	Setting string `json:"setting"`
	Message string `json:"message"`
}

// getEndpoint returns the state of the endpoint that executes call, and creates it on first use.
func (d *Dispatcher) getEndpoint(call *Call) *endpointState {
	key := endpointKey{model: call.Request.Model}
	key.model.Price = nil
	if call.Request.Agent != nil {
		key.agentKind = call.Request.Agent.Kind
	}
	if call.Executor != nil {
		key = endpointKey{executorURL: call.Executor.GetEndpointURL()}
	}
	d.stateMutex.Lock()
	defer d.stateMutex.Unlock()
	if d.endpoints[key] == nil {
		d.endpoints[key] = d.newEndpointState(key, call.Executor)
	}
	return d.endpoints[key]
}

// hasServerAnswered reports whether any model at the URL of endpoint has answered in this process.
func (d *Dispatcher) hasServerAnswered(endpoint *endpointState) bool {
	d.stateMutex.Lock()
	defer d.stateMutex.Unlock()
	for _, other := range d.endpoints {
		if other.url == endpoint.url && other.gate.GetStatus().HasAnswered {
			return true
		}
	}
	return false
}

func (d *Dispatcher) newEndpointState(key endpointKey, executor Executor) *endpointState {
	state := &endpointState{rejections: map[string][]rejection{}}
	if executor != nil {
		state.name = key.executorURL
		state.url = key.executorURL
		state.executor = executor
		concurrency := defaultProgramConcurrency
		if limited, ok := executor.(interface{ GetConcurrency() int }); ok {
			concurrency = limited.GetConcurrency()
		}
		state.gate = limit.NewGate(concurrency, false)
		return state
	}
	endpoint, err := d.config.Registry.ResolveEndpoint(key.model)
	state.name = cmp.Or(key.model.ID(), "the command")
	state.url = endpoint.URL
	state.routingErr = err
	state.model = &modelExecutor{
		registry: d.config.Registry, name: state.name, url: state.url, isBatched: key.model.Batch,
		getListPrice: sync.OnceValues(func() (model.Price, bool) { return provider.LookupPrice(key.model, endpoint) }),
	}
	state.executor = state.model
	concurrency := defaultModelConcurrency
	if key.agentKind != "" {
		concurrency = defaultProgramConcurrency
	}
	state.gate = limit.NewGate(concurrency, endpoint.IsLoopback)
	return state
}

func (e *endpointState) computeCostBound(request *model.Request, isBatched bool) costBound {
	if e.model != nil {
		return e.model.computeCostBound(request, isBatched)
	}
	usd, err := e.executor.EstimateMaxCost(request)
	return costBound{isPaid: usd > 0 || err != nil, maxCostUSD: usd, unboundedErr: err}
}

// encodeSettings returns a map key for all the settings of request, since a model may reject a setting only in
// combination with another.
func encodeSettings(request *model.Request) string {
	text, _ := json.Marshal(request.Settings) // the request has been validated
	return fmt.Sprint(string(text), request.Schema != nil)
}

// getRejections returns the settings of request that the model is known to reject.
func (e *endpointState) getRejections(request *model.Request) []rejection {
	e.mutex.Lock()
	defer e.mutex.Unlock()
	if len(e.rejections) == 0 {
		return nil
	}
	return e.rejections[encodeSettings(request)]
}

// recordRejection caches that the model rejected failure.Setting in sent, which derives from requested, and reports
// whether that is new. It returns an error if the model's default for the setting would change the experiment.
func (e *endpointState) recordRejection(requested, sent *model.Request, failure *model.Error) (isNew bool, err error) {
	_, wasSent := sent.WithoutSetting(failure.Setting)
	requestsReasoning := failure.Setting == model.SettingReasoning && sent.Settings.Reasoning != model.NoReasoning
	if !wasSent || requestsReasoning || failure.Setting == model.SettingStop {
		return false, fmt.Errorf("%s rejects its %s setting: %w; change or omit it", e.name, failure.Setting, failure)
	}
	e.mutex.Lock()
	defer e.mutex.Unlock()
	key := encodeSettings(requested)
	if slices.ContainsFunc(e.rejections[key], func(r rejection) bool { return r.Setting == failure.Setting }) {
		return false, nil
	}
	e.rejections[key] = append(e.rejections[key], rejection{failure.Setting, failure.Message})
	return true, nil
}

// getMaxObservedCost returns the highest charge that has exceeded a call's maximum cost, or 0.
func (e *endpointState) getMaxObservedCost() float64 {
	e.mutex.Lock()
	defer e.mutex.Unlock()
	return e.maxObservedUSD
}

func (e *endpointState) recordOvercharge(usd float64) {
	e.mutex.Lock()
	defer e.mutex.Unlock()
	e.maxObservedUSD = max(e.maxObservedUSD, usd)
}
