//go:build unix

package main

import "testing"

func TestPrompt_ExecutesPasteLikeFile(t *testing.T) {
	t.Parallel()
	driver, _ := openPromptWithHome(t, t.TempDir())

	// A pasted tab in a string literal is inserted unchanged, and does not trigger completion.
	driver.sendKeys("s = '''x\ty\r\tz'''\rs\r", `"x\ty\n\tz"`, ">>> ")

	// Ctrl-C drops the rest of a paste.
	driver.sendKeys("n = 0\rwhile True:\r    was, n = n, 1\r    if was == 0: print('go' * 2)\rn = 5\rn += 2\r", "gogo\r\n")
	driver.sendKeys("\x03", "interrupted", ">>> ")
	driver.sendKeys("[n] * 2\r", "[1, 1]", ">>> ")

	// The line after a call that requires confirmation is not read as the reply.
	driver.sendKeys(`run_arms(table([{"q": "?"}]), {"a": "{q}"}, [model("openai/m", base_url = "http://127.0.0.1:1/v1", max_tokens = 9, price = {"input": 1, "output": 1})])`+"\r[n] * 3\r", "[y/N] ")
	driver.sendKeys("n\r", "no call was made", "[1, 1, 1]")
}

func TestPrompt_RetainsHistoryAfterKill(t *testing.T) {
	t.Parallel()
	home := t.TempDir()
	driver, cmd := openPromptWithHome(t, home)
	driver.sendKeys("6 * 111\r", "666\r\n", ">>> ")
	if err := cmd.Process.Kill(); err != nil {
		t.Fatal(err)
	}
	driver, _ = openPromptWithHome(t, home)
	driver.sendKeys("\x12* 111\r", "666\r\n")
}
