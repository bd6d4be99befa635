package sandbox

import (
	"os"
	"strings"
	"testing"
	"time"
)

func runPython(t *testing.T, box Sandbox, config Config, source string, timeout time.Duration) Result {
	t.Helper()
	result, err := RunPython(t.Context(), box, config, source, timeout)
	if err != nil {
		t.Fatal(err)
	}
	return result
}

func TestRunPython_SucceedsOnlyIfProgramReachesItsEnd(t *testing.T) {
	isolated := NewConfig()
	isolated.Image = os.Getenv(imageVariable)
	for configName, config := range map[string]Config{"isolated": isolated, "unisolated": {IsUnisolated: true}} {
		for name, c := range map[string]struct{ source, stdout, err string }{
			"output":            {"print('é', end='')", "é", ""},
			"main module":       {"import pickle\nclass A: pass\npickle.dumps(A())\nprint(__name__, dir()[:1])", "__main__ ['A']\n", ""},
			"input file":        {"import helper\nprint(helper.x)", "1\n", ""},
			"redirected output": {"import os, sys\nsys.stdout = None\nos.close(1)", "", ""},
			"standard streams":  {"import sys\nprint(repr(sys.stdin.read()), file=open('/dev/stdout', 'w'), flush=True)", "''\n", ""},
			"process pool":      {"import multiprocessing as m\nif __name__ == '__main__':\n  with m.Pool(2) as p: print(p.map(abs, [-1]))", "[1]\n", ""},
			"assertion":         {"assert 1 == 2, 'no'", "", "AssertionError: no"},
			"syntax error":      {"def", "", "SyntaxError"},
			"exit status":       {"exit(3)", "", "exit status 3"},
			"sys.exit":          {"import sys\nsys.exit(0)\nassert False", "", "before its end"},
			"os._exit":          {"import os\nos._exit(0)\nassert False", "", "before its end"},
			"exec":              {"import os\nos.execv('/bin/sh', ['sh', '-c', ':'])", "", "before its end"},
			"exit handler":      {"import atexit, os\natexit.register(os._exit, 0)\nassert False", "", "before its end"},
			"only a child ends": {"import os\nif os.fork():\n  os.wait()\n  os._exit(0)", "", "before its end"},
		} {
			t.Run(configName+"/"+name, func(t *testing.T) {
				box := startSandbox(t, func(c *Config) { *c = config.WithFiles([]File{{Path: "helper.py", Data: []byte("x = 1")}}) })
				result := runPython(t, box, config, c.source, time.Minute)
				if result.Stdout != c.stdout {
					t.Errorf("Stdout: got %q, expected %q", result.Stdout, c.stdout)
				}
				if (result.Err == nil) != (c.err == "") || result.Err != nil && !strings.Contains(result.Err.Error(), c.err) {
					t.Errorf("Err: got %v, expected %q", result.Err, c.err)
				}
			})
		}
	}
}

func TestRunPython_LeavesNoStateForNextProgram(t *testing.T) {
	const check = "import math, os, sys\nassert math.pi > 3 and 'X' not in os.environ and not os.path.exists('/tmp/f')\n" +
		"assert len([name for name in os.listdir('/proc') if name.isdigit()]) <= 3"
	const change = "import math, os\nmath.pi = 0\nos.environ['X'] = '1'\nopen('/tmp/f', 'w').close()\n"
	config := Config{MemoryMB: 128, DiskMB: 8}
	for name, c := range map[string]struct {
		source  string
		timeout time.Duration
		err     string
	}{
		"daemon":        {"if os.fork() == 0:\n  os.setsid()\n  while True: pass\nexit(1)", time.Minute, "exit status 1"},
		"timeout":       {"while True: pass", 200 * time.Millisecond, "timed out"},
		"memory":        {"b'x' * (200 << 20)", time.Minute, "MemoryError"},
		"shared memory": {"import mmap, time\nm = mmap.mmap(-1, 200 << 20)\nfor _ in range(200): m.write(b'x' * (1 << 20))\ntime.sleep(600)", time.Minute, "over 128 MiB"},
		"processes":     {"import time\nfor _ in range(300):\n  if os.fork() == 0: time.sleep(600)", time.Minute, ""},
		"output":        {"while True: print('x' * 100000)", time.Minute, "over 32 MiB"},
		"killed parent": {"import time\nos.kill(os.getppid(), 9)\ntime.sleep(600)", time.Minute, "killed"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Run("program", func(t *testing.T) {
				result := runPython(t, startSandbox(t, func(c *Config) { *c = config }), config, change+c.source, c.timeout)
				if result.Err == nil || !strings.Contains(result.Err.Error(), c.err) {
					t.Errorf("got %v, expected %q", result.Err, c.err)
				}
			})
			box := startSandbox(t, func(c *Config) { *c = config })
			if result := runPython(t, box, config, check, time.Minute); result.Err != nil {
				t.Errorf("next program: got %v, expected no error", result.Err)
			}
			if result := runBash(t, box, "echo next > /dev/stdout"); result.Stdout != "next\n" {
				t.Errorf("next command: got %+v, expected the output `next`", result)
			}
		})
	}
}
