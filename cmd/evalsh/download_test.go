package main

import (
	"net/http"
	"net/http/httptest"

	"github.com/rogpeppe/go-internal/testscript"
)

func init() {
	// start-hub-server DIRECTORY serves DIRECTORY on loopback, and sets HF_ENDPOINT to its URL.
	scriptCommands["start-hub-server"] = func(ts *testscript.TestScript, _ bool, args []string) {
		server := httptest.NewServer(http.FileServer(http.Dir(ts.MkAbs(args[0]))))
		ts.Defer(server.Close)
		ts.Setenv("HF_ENDPOINT", server.URL)
	}
}
