package code

import "testing"

func TestCheckMissingTool_ReportsOnlyEnvironmentErrors(t *testing.T) {
	for name, c := range map[string]struct {
		shell, stderr string
		isError       bool
	}{
		"dash":                {"sh", "sh: 1: cc: not found\n", true},
		"bash":                {"bash", "bash: line 1: cc: command not found\n", true},
		"wrapper script":      {"sh", "/usr/local/bin/cc: 2: exec: /opt/gcc/bin/cc: not found\n", true},
		"failed compilation":  {"sh", "a.c:1: error\nsh: 1: ./a.out: not found\n", false},
		"the answer's script": {"sh", "answer.sh: 3: cc: not found\n", false},
		"the answer's shell":  {"sh", "sh: 1: gti: not found\n", false},
	} {
		t.Run(name, func(t *testing.T) {
			err := checkMissingTool([]string{c.shell, "-c", "cc a.c; ./a.out && sh answer.sh"}, c.stderr)
			if (err != nil) != c.isError {
				t.Errorf("got %v, expected an error = %v", err, c.isError)
			}
		})
	}
}
