package wire

import (
	"cmp"
	"fmt"
	"time"

	"github.com/valyala/fastjson"
)

// APIError is an error as a vendor reported it.
type APIError struct {
	Status     int    // the HTTP status, if the body contains it
	Type       string // such as invalid_request_error or RESOURCE_EXHAUSTED
	Code       string // the specific cause, such as unsupported_value or API_KEY_INVALID
	Param      string
	Message    string
	RetryAfter time.Duration
	Quotas     []string // the IDs of the exhausted Google quotas
}

func (apiError *APIError) Error() string {
	return cmp.Or(apiError.Message, apiError.Code, apiError.Type, "an error without a message")
}

// DecodeAPIError decodes the body of a failed call. A body in an unknown format becomes the Message.
func DecodeAPIError(body []byte) *APIError {
	parser := parserPool.Get()
	defer parserPool.Put(parser)
	v, _ := parser.ParseBytes(body) // nil if body is not JSON
	if list := v.Get("0"); list != nil {
		v = list
	}
	return cmp.Or(ReadAPIError(v), &APIError{Message: cmp.Or(readString(v, "message"), readString(v, "detail"), string(body))})
}

// ReadAPIError returns the error in the "error" member of v, or nil if there is none.
func ReadAPIError(v *fastjson.Value) *APIError {
	e := v.Get("error")
	if readString(v, "object") == "error" && e == nil {
		e = v // vLLM
	}
	if message := readString(e); message != "" {
		return &APIError{Message: message}
	}
	if object := e.GetObject(); object == nil || object.Len() == 0 {
		return nil
	}
	apiError := &APIError{
		Status:  e.GetInt("code"),
		Type:    cmp.Or(readString(e, "type"), readString(e, "status")),
		Code:    cmp.Or(readString(e, "details", "error_code"), readString(e, "code")),
		Param:   readString(e, "param"),
		Message: readString(e, "message"),
	}
	// OpenRouter's own message is generic; the provider's error is in the metadata.
	if provider := readString(e, "metadata", "provider_name"); provider != "" {
		apiError.Message += " (" + provider + ")"
	}
	if raw := e.Get("metadata", "raw"); raw != nil && raw.Type() != fastjson.TypeNull {
		apiError.Message += ": " + cmp.Or(readString(raw), raw.String())
	}
	for _, detail := range e.GetArray("details") {
		apiError.Code = cmp.Or(apiError.Code, readString(detail, "reason"))
		if delay, err := time.ParseDuration(readString(detail, "retryDelay")); err == nil {
			apiError.RetryAfter = max(delay, 0)
		}
		for _, violation := range detail.GetArray("violations") {
			apiError.Quotas = append(apiError.Quotas, readString(violation, "quotaId"))
		}
	}
	return apiError
}

// httpStatusByRPCCode is the mapping of google/rpc/code.proto, except that CANCELLED maps to a status that is retried.
var httpStatusByRPCCode = map[int]int{
	1: 408, 2: 500, 3: 400, 4: 504, 5: 404, 6: 409, 7: 403, 8: 429, 9: 400, 10: 409, 11: 400, 12: 501, 13: 500, 14: 503, 15: 500, 16: 401,
}

// DecodeRPCStatus decodes a google.rpc.Status, which is the error of a Gemini batch or of one of its requests.
func DecodeRPCStatus(status []byte) *APIError {
	if len(status) == 0 {
		return &APIError{Message: "the vendor reported no reason"}
	}
	apiError := DecodeAPIError(fmt.Appendf(nil, `{"error":%s}`, status))
	apiError.Status = cmp.Or(httpStatusByRPCCode[apiError.Status], apiError.Status)
	return apiError
}
