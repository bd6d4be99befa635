package main

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/rogpeppe/go-internal/testscript"

	"evalsh/internal/digest"
)

func init() {
	// forge RUN FILE OLD NEW replaces OLD by NEW in a file of a run with one receipt, and rehashes that receipt.
	// FILE may be "receipt".
	scriptCommands["forge"] = func(ts *testscript.TestScript, _ bool, args []string) {
		runDirectory, name := ts.MkAbs(args[0]), args[1]
		replaceText := func(text string) string {
			if !strings.Contains(text, args[2]) {
				ts.Fatalf("%s: got %.200q, expected substring %q", name, text, args[2])
			}
			return strings.ReplaceAll(text, args[2], args[3])
		}
		paths, _ := filepath.Glob(filepath.Join(runDirectory, "receipts", "001-*.json"))
		receipt := ts.ReadFile(paths[0])
		if name == "receipt" {
			receipt = replaceText(receipt)
		} else {
			original := ts.ReadFile(filepath.Join(runDirectory, name))
			edited := replaceText(original)
			ts.Check(os.WriteFile(filepath.Join(runDirectory, name), []byte(edited), 0o666))
			receipt = strings.ReplaceAll(receipt, digest.ComputeHex(original), digest.ComputeHex(edited))
		}
		if !json.Valid([]byte(receipt)) {
			ts.Fatalf("edited receipt: got %s, expected valid JSON", receipt)
		}
		ts.Check(os.Remove(paths[0]))
		ts.Check(os.WriteFile(filepath.Join(runDirectory, "receipts", fmt.Sprintf("001-%.12s.json", digest.ComputeHex(receipt))), []byte(receipt), 0o666))
	}

	// extract-commands REPORT SCRIPT writes the shell commands of a Markdown report to SCRIPT.
	scriptCommands["extract-commands"] = func(ts *testscript.TestScript, _ bool, args []string) {
		match := regexp.MustCompile("(?s)```sh\n(.*?)```").FindStringSubmatch(ts.ReadFile(args[0]))
		if match == nil {
			ts.Fatalf("%s: got 0 sh code blocks, expected at least 1", args[0])
		}
		ts.Check(os.WriteFile(ts.MkAbs(args[1]), []byte(match[1]), 0o666))
	}

	// start-timestamp-server serves "openssl ts" with tsa.cnf at $TSA_URL. $TSA_URL/replay repeats the last response.
	scriptCommands["start-timestamp-server"] = func(ts *testscript.TestScript, _ bool, _ []string) {
		directory := ts.MkAbs(".")
		var response []byte
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			query, err := io.ReadAll(r.Body)
			if err == nil {
				err = os.WriteFile(filepath.Join(directory, "query.tsq"), query, 0o666)
			}
			if err == nil && r.URL.Path != "/replay" {
				cmd := exec.Command("openssl", "ts", "-reply", "-config", "tsa.cnf", "-queryfile", "query.tsq")
				cmd.Dir = directory
				response, err = cmd.Output()
			}
			if err != nil || r.URL.Path == "/down" {
				http.Error(w, fmt.Sprint(err), http.StatusServiceUnavailable)
				return
			}
			_, _ = w.Write(response)
		}))
		ts.Defer(server.Close)
		ts.Setenv("TSA_URL", server.URL)
	}
}
