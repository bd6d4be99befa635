package main

import (
	"strconv"
	"strings"
	"sync"

	"github.com/rogpeppe/go-internal/testscript"

	"evalsh/internal/providertest"
)

func init() {
	// start-echo-server starts a mock of every vendor that returns each prompt, or an error that the model name or
	// prompt selects. In the same script, "assert-call-count N" checks the number of calls that it received.
	scriptCommands["start-echo-server"] = func(ts *testscript.TestScript, _ bool, _ []string) {
		server := providertest.New(func(c providertest.Call) providertest.Answer {
			switch {
			case c.Model == "cold" && c.Temperature != nil:
				return providertest.Answer{Error: providertest.ErrorNoTemperature}
			case c.Model == "locked":
				return providertest.Answer{Error: providertest.ErrorBadKey}
			case strings.Contains(c.Prompt, "poison"):
				return providertest.Answer{Error: providertest.ErrorBadRequest}
			}
			return providertest.Answer{Text: c.Prompt}
		})
		ts.Defer(server.Close)
		for name, value := range server.GetEnv() {
			ts.Setenv(name, value)
		}
		echoServers.Store(ts, server)
	}
	scriptCommands["assert-call-count"] = func(ts *testscript.TestScript, _ bool, args []string) {
		server, _ := echoServers.Load(ts)
		if got := strconv.Itoa(len(server.(*providertest.Server).GetCalls())); got != args[0] {
			ts.Fatalf("call count: got %s, expected %s", got, args[0])
		}
	}
}

var echoServers sync.Map
