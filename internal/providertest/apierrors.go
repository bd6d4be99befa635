package providertest

import (
	"fmt"
	"strings"

	"evalsh/internal/model"
)

// ErrorKind selects an error, which the server encodes with each vendor's status, code and message.
type ErrorKind int

// The kinds of error.
const (
	ErrorBadKey ErrorKind = iota + 1 // echoes the key that was sent
	ErrorQuota
	ErrorUnknownModel
	ErrorRateLimit
	ErrorServer
	ErrorNoTemperature
	ErrorBadRequest // only this request is invalid
	ErrorExpired    // in a batch: the request was not run
)

type errorResponse struct {
	status              int
	kind, code, message string
}

// errorResponses contains the responses of OpenAI, Anthropic and Gemini, in that order.
var errorResponses = map[ErrorKind][3]errorResponse{
	ErrorBadKey: {
		{401, "invalid_request_error", "invalid_api_key", "Incorrect API key provided: $KEY"},
		{401, "authentication_error", "", "invalid x-api-key $KEY"},
		{400, "INVALID_ARGUMENT", "API_KEY_INVALID", "API key not valid: $KEY"},
	},
	ErrorQuota: {
		{429, "insufficient_quota", "insufficient_quota", "You exceeded your current quota"},
		{400, "invalid_request_error", "", "Your credit balance is too low"},
		{429, "RESOURCE_EXHAUSTED", "RequestsPerDay", "You exceeded your current quota"},
	},
	ErrorUnknownModel: {
		{404, "invalid_request_error", "model_not_found", "The model does not exist"},
		{404, "not_found_error", "", "no such model"},
		{404, "NOT_FOUND", "", "the model is not found"},
	},
	ErrorRateLimit: {
		{429, "requests", "rate_limit_exceeded", "Rate limit reached"},
		{429, "rate_limit_error", "", "This request would exceed your rate limit"},
		{429, "RESOURCE_EXHAUSTED", "RequestsPerMinute", "You exceeded your current quota"},
	},
	ErrorServer: {
		{500, "server_error", "", "The server had an error"},
		{529, "overloaded_error", "", "Overloaded"},
		{503, "UNAVAILABLE", "", "The model is overloaded"},
	},
	ErrorNoTemperature: {
		{400, "invalid_request_error", "unsupported_value", "Unsupported value: 'temperature' does not support 0 with this model"},
		{400, "invalid_request_error", "", "`temperature` is deprecated for this model"},
		{400, "INVALID_ARGUMENT", "", "temperature is not supported by this model"},
	},
	ErrorBadRequest: {
		{400, "invalid_request_error", "context_length_exceeded", "This model's maximum context length was exceeded"},
		{400, "invalid_request_error", "", "prompt is too long"},
		{400, "INVALID_ARGUMENT", "", "The input exceeds the maximum number of tokens allowed"},
	},
	ErrorExpired: {
		{408, "timeout", "", "timed out"},
		{504, "timeout_error", "", "timed out"},
		{504, "DEADLINE_EXCEEDED", "", "timed out"},
	},
}

func renderError(c Call, a Answer) (int, string) {
	response := errorResponses[a.Error][map[string]int{model.Anthropic: 1, model.Gemini: 2}[c.API]]
	apiError := jsonObject{"type": response.kind, "message": strings.ReplaceAll(response.message, "$KEY", c.Key)}
	switch c.API {
	case model.Anthropic:
		return response.status, encodeJSON(jsonObject{"type": "error", "error": apiError})
	case model.Gemini:
		details := []jsonObject{{"reason": response.code}}
		if response.kind == "RESOURCE_EXHAUSTED" {
			details = []jsonObject{{"violations": []jsonObject{{"quotaId": response.code}}}, {"retryDelay": fmt.Sprint(a.RetryAfter.Seconds(), "s")}}
		}
		apiError = jsonObject{"code": response.status, "status": response.kind, "message": apiError["message"], "details": details}
	default:
		apiError["code"] = response.code
		if a.Error == ErrorNoTemperature {
			apiError["param"] = "temperature"
		}
	}
	return response.status, encodeJSON(jsonObject{"error": apiError})
}
