package sandbox

import (
	"strings"
	"testing"
	"time"
)

func TestHasExceeded_ExcludesOnlyWaitForOtherLoad(t *testing.T) {
	for name, c := range map[string]struct {
		runTime, waitTime, elapsedTime time.Duration // in seconds, for a timeout of 10
		expected                       bool
	}{
		"starved":               {2, 28, 30, false},
		"starved endless loop":  {10, 90, 100, true},
		"asleep":                {0, 0, 10, true},
		"starved, then asleep":  {1, 20, 30, true},
		"competing with itself": {10, 900, 10, true},
		"never scheduled":       {1, 199, 200, true},
	} {
		t.Run(name, func(t *testing.T) {
			times := schedulerTimes{c.runTime * time.Second, c.waitTime * time.Second}
			if actual := times.hasExceeded(10*time.Second, c.elapsedTime*time.Second); actual != c.expected {
				t.Errorf("got %v, expected %v", actual, c.expected)
			}
		})
	}
}

func TestRunPython_TimesOutUnlessOnlyWaitingForCore(t *testing.T) {
	for name, source := range map[string]string{
		"sleep":      "import time\ntime.sleep(600)",
		"loop":       "while True: pass",
		"many loops": "import os\nos.fork()\nos.fork()\nwhile True: pass",
	} {
		t.Run(name, func(t *testing.T) {
			box := startSandbox(t, func(c *Config) { *c = NewConfig() })
			result := runPython(t, box, NewConfig(), source, 100*time.Millisecond)
			if result.Err == nil || !strings.Contains(result.Err.Error(), "timed out after 100ms") {
				t.Errorf("got %v, expected a timeout", result.Err)
			}
		})
	}
}
