package main

import (
	"strconv"

	"github.com/rogpeppe/go-internal/testscript"

	"evalsh/internal/providertest"
)

func init() {
	// "set-model-behavior MODE N" makes the echo server answer the prompts that are numbers below N wrongly, with an
	// empty text, or with an invalid-key error, for the modes wrong, empty and unauthorized.
	scriptCommands["set-model-behavior"] = func(ts *testscript.TestScript, _ bool, args []string) {
		limit, err := strconv.Atoi(args[1])
		ts.Check(err)
		answers := map[string]providertest.Answer{"wrong": {Text: "-1"}, "empty": {}, "unauthorized": {Error: providertest.ErrorBadKey}}
		server, _ := echoServers.Load(ts)
		server.(*providertest.Server).SetHandler(func(c providertest.Call) providertest.Answer {
			if number, _ := strconv.Atoi(c.Prompt); number < limit {
				return answers[args[0]]
			}
			return providertest.Answer{Text: c.Prompt}
		})
	}
}
