package main

import (
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"
)

func TestMain(m *testing.M) {
	testscript.Main(m, map[string]func(){"evalsh": main, "mcp-fixture": serveFixtureOverStdio})
}

// scriptCommands are the commands that the scripts in testdata can use besides those of testscript. Other test files add to it.
var scriptCommands = map[string]func(ts *testscript.TestScript, negated bool, args []string){
	// status N PROGRAM ARGS... runs a program that must exit with status N.
	"status": func(ts *testscript.TestScript, _ bool, args []string) {
		status := 0
		err := ts.Exec(args[1], args[2:]...)
		if exit, ok := errors.AsType[*exec.ExitError](err); ok {
			status = exit.ExitCode()
		} else {
			ts.Check(err)
		}
		if strconv.Itoa(status) != args[0] {
			ts.Fatalf("got exit status %d, expected %s", status, args[0])
		}
	},
	// find NAME GLOB sets a variable to the last path that a glob matches.
	"find": func(ts *testscript.TestScript, _ bool, args []string) {
		paths, _ := filepath.Glob(ts.MkAbs(args[1]))
		if len(paths) == 0 {
			ts.Fatalf("glob %s: got 0 matches, expected at least 1", args[1])
		}
		ts.Setenv(args[0], paths[len(paths)-1])
	},
	// flip FILE changes one byte in the middle of a file. A second flip restores it.
	"flip": func(ts *testscript.TestScript, _ bool, args []string) {
		data := []byte(ts.ReadFile(args[0]))
		data[len(data)/2] ^= 1
		ts.Check(os.WriteFile(ts.MkAbs(args[0]), data, 0o666))
	},
}

// TestMain_PassesScripts runs testdata/*.txtar, each with only the variables that it sets, and so without API keys.
func TestMain_PassesScripts(t *testing.T) {
	root, err := filepath.Abs("../..")
	if err != nil {
		t.Fatal(err)
	}
	testscript.Run(t, testscript.Params{Dir: "testdata", Cmds: scriptCommands, Setup: func(env *testscript.Env) error {
		env.Setenv("ROOT", root)
		env.Setenv("HOME", env.WorkDir)
		return nil
	}})
}
