package provider

import (
	"math"
	"net/http"
	"testing"

	"github.com/google/go-cmp/cmp"
)

func TestReportCapacity_ReadsEachVendorsHeaders(t *testing.T) {
	var reported []Capacity
	ctx := WithCapacityCallback(t.Context(), func(capacity Capacity) { reported = append(reported, capacity) })
	for _, header := range []http.Header{
		{"X-Ratelimit-Remaining-Requests": {"59"}, "X-Ratelimit-Remaining-Tokens": {"149984"}},
		{"Anthropic-Ratelimit-Requests-Remaining": {"999"}},
		{"X-Ratelimit-Remaining-Requests": {"many"}},
		{},
	} {
		reportCapacity(ctx, header)
	}
	if diff := cmp.Diff([]Capacity{{59, 149984}, {999, math.MaxInt64}}, reported); diff != "" {
		t.Errorf("(-expected +got):\n%s", diff)
	}
}
