package sandbox

import "testing"

func TestRunProgram_StartsAfterWorkingDirectoryIsDamaged(t *testing.T) {
	for configName, config := range map[string]Config{"isolated": NewConfig(), "unisolated": {IsUnisolated: true}} {
		for name, script := range map[string]string{
			"no permission":       "chmod 000 .",
			"no search":           "chmod -R 644 .",
			"no search of parent": "chmod 600 ..",
			"deleted":             `rm -rf "$PWD"`,
			"replaced":            `rm -rf "$PWD"; echo > "$PWD"`,
		} {
			t.Run(configName+"/"+name, func(t *testing.T) {
				box := startSandbox(t, func(c *Config) { *c = config })
				runBash(t, box, script)
				if result := runBash(t, box, "echo next > f; cat f"); result.Stdout != "next\n" {
					t.Errorf("got %+v, expected the output next", result)
				}
			})
		}
	}
}
