package dispatch

import (
	"cmp"
	"context"
	"fmt"

	"evalsh/internal/model"
	"evalsh/internal/provider"
)

// Executor is the target of a call: a model endpoint, an agent, or another service whose results are recorded.
// It must be safe for concurrent use. With a method GetConcurrency() int, it sets its own maximum of calls in flight.
type Executor interface {
	// GetEndpointURL identifies the executor in the store. Executors with equal URLs share one queue and their answers.
	GetEndpointURL() string
	// EstimateMaxCost returns an upper bound in dollars on the cost of request, or an error if there is none.
	EstimateMaxCost(request *model.Request) (usd float64, err error)
	// Execute makes one attempt. The Kind of a *model.Error decides whether the call is retried.
	Execute(ctx context.Context, request *model.Request) (*model.Reply, error)
}

// modelExecutor is the Executor of a model or an agent in a registry.
type modelExecutor struct {
	registry     *provider.Registry
	name, url    string
	isBatched    bool
	getListPrice func() (price model.Price, isKnown bool) // used if the request's model has no price
}

func (e *modelExecutor) GetEndpointURL() string { return e.url }

func (e *modelExecutor) EstimateMaxCost(request *model.Request) (float64, error) {
	bound := e.computeCostBound(request, false)
	return bound.maxCostUSD, bound.unboundedErr
}

func (e *modelExecutor) Execute(ctx context.Context, request *model.Request) (*model.Reply, error) {
	client, err := e.registry.GetClient(request)
	if err != nil {
		return nil, err
	}
	return client.Call(ctx, request)
}

// executeWithRecovery converts a panic, such as an SDK's on a malformed reply, to a fatal error.
func executeWithRecovery(ctx context.Context, executor Executor, request *model.Request) (reply *model.Reply, err error) {
	defer func() {
		if value := recover(); value != nil {
			err = &model.Error{Kind: model.KindFatal, IsBilled: true, Message: fmt.Sprintf("the reply could not be read: %v", value)}
		}
	}()
	return executor.Execute(ctx, request)
}

// costBound contains a call's price and maximum cost, computed before it is sent.
type costBound struct {
	price        *model.Price // nil if unknown
	isBatched    bool
	isPaid       bool
	maxCostUSD   float64
	unboundedErr error // why maxCostUSD is no upper bound, or nil
}

func (e *modelExecutor) computeCostBound(request *model.Request, isBatched bool) costBound {
	price, isKnown := e.getListPrice()
	if request.Model.Price != nil {
		price, isKnown = *request.Model.Price, true
	}
	maxCostUSD, isBounded := price.ComputeMaxCost(request, isBatched)
	// A command without a model receives no API key, so its cost is 0.
	isFree := request.Model.Vendor == "" || isKnown && price.IsFree()
	bound := costBound{isBatched: isBatched, isPaid: !isFree || maxCostUSD > 0, maxCostUSD: maxCostUSD}
	if isKnown {
		bound.price = &price
	}
	switch {
	case isFree:
	case request.Agent != nil && (request.Agent.MaxCostUSD == nil || !isBounded):
		bound.unboundedErr = fmt.Errorf("an agent on %s has no cost limit; set its max_cost_usd", e.name)
	case request.Agent == nil && !isKnown:
		bound.unboundedErr = fmt.Errorf("the price of %s is unknown; pass price = {\"input\": …, \"output\": …} to model(), in dollars per million tokens (0 if it is free)", e.name)
	}
	return bound
}

// computeCost returns the cost of reply in dollars, or nil if it is unknown.
func (b costBound) computeCost(reply *model.Reply) *float64 {
	if b.price == nil || b.isPaid && reply.CostUSD != nil {
		return reply.CostUSD
	}
	costUSD, isKnown := b.price.ComputeCost(reply.Usage, b.isBatched)
	if !isKnown {
		return nil
	}
	return &costUSD
}

// computeCharge returns the amount charged against the cap: costUSD, or the maximum cost if costUSD is nil.
func (b costBound) computeCharge(costUSD *float64) float64 { return *cmp.Or(costUSD, &b.maxCostUSD) }
