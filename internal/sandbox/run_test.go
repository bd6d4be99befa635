package sandbox

import "testing"

func TestCheckBatchFileArguments_RejectsWhatCmdInterprets(t *testing.T) {
	for _, c := range []struct {
		program, argument string
		isRejected        bool
	}{
		{"agent.cmd", "line 1\nline 2", true},
		{"AGENT.BAT", "a & b", true},
		{"agent.cmd", "%PATH%", true},
		{"claude.cmd", "Bash(git *),Skill", false},
		{"agent.exe", "line 1\nline 2 & %PATH%", false},
	} {
		t.Run(c.program+" "+c.argument, func(t *testing.T) {
			if err := checkBatchFileArguments(c.program, []string{c.argument}); (err != nil) != c.isRejected {
				t.Errorf("got error %v, expected rejection = %v", err, c.isRejected)
			}
		})
	}
}
