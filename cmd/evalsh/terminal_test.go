//go:build unix

package main

import (
	"os"
	"os/exec"
	"strings"
	"testing"
	"time"

	"github.com/creack/pty"
)

// terminalDriver sends keys to the prompt in a pseudo-terminal.
type terminalDriver struct {
	t        *testing.T
	terminal *os.File
	output   chan string
	unread   string
}

func openPromptWithHome(t *testing.T, home string) (*terminalDriver, *exec.Cmd) {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), "evalsh")
	cmd.Dir, cmd.Env = home, []string{"TERM=xterm", "NO_COLOR=1", "HOME=" + home}
	terminal, err := pty.StartWithSize(cmd, &pty.Winsize{Rows: 24, Cols: 60})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { terminal.Close() })
	driver := &terminalDriver{t: t, terminal: terminal, output: make(chan string, 1<<16)}
	go func() {
		defer close(driver.output)
		buffer := make([]byte, 4096)
		for n, err := terminal.Read(buffer); err == nil; n, err = terminal.Read(buffer) {
			driver.output <- string(buffer[:n])
		}
	}()
	driver.sendKeys("", ">>> ")
	return driver, cmd
}

// sendKeys sends keys, then waits for each text to appear, in order.
func (driver *terminalDriver) sendKeys(keys string, expectedOutputs ...string) {
	driver.t.Helper()
	if _, err := driver.terminal.WriteString(keys); err != nil {
		driver.t.Fatal(err)
	}
	for _, text := range expectedOutputs {
		for !strings.Contains(driver.unread, text) {
			select {
			case more, open := <-driver.output:
				driver.unread += more
				if !open {
					driver.t.Fatalf("output after keys %q: got %q and EOF, expected %q", keys, driver.unread, text)
				}
			case <-time.After(time.Minute):
				driver.t.Fatalf("after %q got %q, expected %q", keys, driver.unread, text)
			}
		}
		_, driver.unread, _ = strings.Cut(driver.unread, text)
	}
}

func TestPrompt_HandlesTerminalInput(t *testing.T) {
	t.Parallel()
	home := t.TempDir()
	driver, cmd := openPromptWithHome(t, home)

	// A typed block ends at a blank line, and its function reads the reassigned value of a global.
	driver.sendKeys("k = 1\r", "\n", ">>> ")
	driver.sendKeys("def f():\r", "... ")
	driver.sendKeys("\treturn k * 111\r", "\n", "... ")
	driver.sendKeys("\r", ">>> ")
	driver.sendKeys("k = 2\rf()\r", "222\r\n", ">>> ")

	// A pasted block keeps its inner blank line, and the line after it is not lost.
	driver.sendKeys("for i in range(3):\r    k += 1\r\r    k += 10\rk * 100\r", "3500\r\n", ">>> ")

	// Ctrl-C cancels a computation or discards an entry, and an error aborts only its entry.
	driver.sendKeys("while True:\r    if k == 35: print('go' * 2)\r    k = 0\r\r", "gogo\r\n")
	driver.sendKeys("\x03", "interrupted", ">>> ")
	driver.sendKeys("[1,\r", "... ")
	driver.sendKeys("7", "7") // the editor reads Ctrl-C as a key only after a short delay that follows the prompt
	driver.sendKeys("\x03", ">>> ")
	driver.sendKeys("lne([])\r", "undefined: lne", ">>> ")
	driver.sendKeys("_ + 1\r", "3501\r\n", ">>> ")

	// Check completion, help, and that a model's escape sequence is escaped in a table fitted to the terminal.
	driver.sendKeys("help(stats.paire\t)\r", "stats.paired(records", ">>> ")
	driver.sendKeys(`table([{"output": "\x1b[2J" + "long " * 50}])`+"\r", "─\r\n", `\x1b[2Jlong`, "…", ">>> ")

	// A long list prints its first and last elements, a row prints one line per column, and a builtin prints its help.
	driver.sendKeys("list(range(100000))\r", "[0, 1, ", " 29, …,", " 99970,", "99999]\r\n100,000 values", ">>> ")
	driver.sendKeys(`table([{"a": "x" * 40, "b": "y" * 40}])[0]`+"\r", "x\",\r\n \"b\": ", ">>> ")
	driver.sendKeys("flips\r", "flips(records", ">>> ")

	// Paid calls without a cap require confirmation.
	driver.sendKeys(`run_arms(table([{"q": "?"}]), {"a": "{q}"}, [model("openai/m", base_url = "http://127.0.0.1:1/v1", max_tokens = 9, price = {"input": 1, "output": 1})])`+"\r", "[y/N] ")
	driver.sendKeys("n\r", "no call was made", ">>> ")

	driver.sendKeys("\x04")
	if err := cmd.Wait(); err != nil {
		t.Fatal(err)
	}

	// The next prompt can search the history.
	driver, _ = openPromptWithHome(t, home)
	driver.sendKeys("k = 7\r", "\n", ">>> ")
	driver.sendKeys("\x12* 100\r", "700\r\n")
}
