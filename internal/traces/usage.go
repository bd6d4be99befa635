package traces

import (
	"evalsh/internal/amount"
	"evalsh/internal/wire"
)

// callUsage contains the tokens and cost of one model call, or of all calls to one model.
type callUsage struct {
	tokens  wire.Usage
	costUSD *float64
}

// setTotalUsage sets the tokens and cost of a to the totals of calls. A total is unknown if any call lacks its amount,
// except for reasoning tokens, which logs omit when they are zero. Without calls, a is unchanged.
func (a *attempt) setTotalUsage(calls []callUsage) {
	if len(calls) == 0 {
		return
	}
	var tokens []wire.Usage
	var costs []*float64
	for _, call := range calls {
		tokens = append(tokens, call.tokens)
		costs = append(costs, call.costUSD)
	}
	a.setUsage(wire.SumUsage(tokens))
	a.CostUSD = amount.SumAll(costs...)
}
