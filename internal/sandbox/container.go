package sandbox

import (
	"archive/tar"
	"bufio"
	"bytes"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path"
	"slices"
	"strconv"
	"strings"
)

const containerWorkingDirectory = dataDirectory + "/" + workingDirectory

// containerInitScript is process 1 of a container. It ends when its standard input closes, as it does if this process
// is killed, and the engine then removes the container.
const containerInitScript = "cd " + dataDirectory + " && mkdir -p work home tmp && echo ready && read -r _"

// container is a Sandbox in a container of Podman or Docker.
type container struct {
	engine, name string
	inputFiles   []File
	client       *exec.Cmd // the engine's run command
	stdin        io.Closer
}

func findEngine() (string, error) {
	for _, name := range []string{"podman", "docker"} {
		if engine, err := exec.LookPath(name); err == nil {
			return engine, nil
		}
	}
	return "", errors.New("image: found neither podman nor docker on PATH")
}

func startContainer(ctx context.Context, config Config) (Sandbox, error) {
	engine, err := findEngine()
	if err != nil {
		return nil, err
	}
	c := &container{engine: engine, name: "evalsh-" + strings.ToLower(rand.Text()), inputFiles: config.Files}
	c.client = exec.Command(engine, buildRunArguments(engine, c.name, config)...)
	stderr := &limitedBuffer{maxBytes: maxStderrBytes, onOverflow: func() {}}
	c.client.Stderr = stderr
	if c.stdin, err = c.client.StdinPipe(); err != nil {
		return nil, err
	}
	stdout, err := c.client.StdoutPipe()
	if err != nil {
		return nil, err
	}
	if err := startCommandExclusively(c.client); err != nil {
		return nil, err
	}
	stopWatching := context.AfterFunc(ctx, func() { _ = c.client.Process.Kill() })
	defer stopWatching()
	if _, err := bufio.NewReader(stdout).ReadString('\n'); err != nil {
		c.Close()
		return nil, fmt.Errorf("image: %s cannot run %q%s", engine, config.Image, formatLastLines(stderr))
	}
	if err := c.writeFiles(ctx); err != nil {
		c.Close()
		return nil, err
	}
	return c, nil
}

func buildRunArguments(engine, name string, config Config) []string {
	memory := fmt.Sprintf("%dm", config.MemoryMB)
	tmpfsOptions := fmt.Sprintf(":rw,exec,mode=1777,size=%dm", config.DiskMB)
	args := []string{
		"run", "--rm", "--interactive", "--name", name, "--entrypoint", "sh", "--log-driver", "none",
		"--cap-drop", "all", "--security-opt", "no-new-privileges",
		"--memory", memory, "--memory-swap", memory, "--pids-limit", strconv.Itoa(maxProcessCount),
		"--read-only", "--tmpfs", dataDirectory + tmpfsOptions, "--tmpfs", "/tmp" + tmpfsOptions,
		"--env", "HOME=" + dataDirectory + "/" + homeDirectory, "--env", "TMPDIR=" + dataDirectory + "/" + tempDirectory,
	}
	if strings.Contains(path.Base(engine), "podman") {
		args = append(args, "--http-proxy=false") // a proxy's URL may contain a password
	}
	if !config.HasNetwork {
		args = append(args, "--network", "none")
	}
	for _, hostPath := range config.ReadOnlyPaths {
		args = append(args, "--volume", hostPath+":"+hostPath+":ro")
	}
	return append(args, config.Image, "-c", containerInitScript)
}

// runScript runs a shell script in the working directory, and returns its standard output.
func (c *container) runScript(ctx context.Context, stdin io.Reader, script string, args ...string) ([]byte, error) {
	execArgs := []string{"exec", "--interactive", "--workdir", containerWorkingDirectory, c.name, "sh", "-c", script, "sh"}
	cmd := exec.CommandContext(ctx, c.engine, append(execArgs, args...)...)
	cmd.Stdin = stdin
	output, err := cmd.Output()
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		err = fmt.Errorf("%w: %s", err, bytes.TrimSpace(exit.Stderr))
	}
	return output, err
}

func (c *container) writeFiles(ctx context.Context) error {
	if len(c.inputFiles) == 0 {
		return nil
	}
	var archive bytes.Buffer
	writer := tar.NewWriter(&archive)
	for _, f := range c.inputFiles {
		if err := writer.WriteHeader(&tar.Header{Name: f.Path, Mode: int64(f.getMode()), Size: int64(len(f.Data))}); err != nil {
			return err
		}
		_, _ = writer.Write(f.Data) // a buffer accepts every write
	}
	_ = writer.Close()
	if _, err := c.runScript(ctx, &archive, "tar -x -m -o -f -"); err != nil {
		return fmt.Errorf("cannot copy files into the container: %w", err)
	}
	return nil
}

// isSandboxVariable reports whether an isolated sandbox sets the variable of a NAME=VALUE entry itself.
func isSandboxVariable(entry string) bool {
	name, _, _ := strings.Cut(entry, "=")
	return slices.Contains([]string{"PATH", "HOME", "TMPDIR"}, name)
}

func (c *container) RunProgram(ctx context.Context, command Command) (Result, error) {
	// The engine's exit status does not distinguish a missing program or container from a program that fails.
	if _, err := c.runScript(ctx, nil, `command -v "$1" || { echo not found >&2; exit 1; }`, command.Args[0]); err != nil {
		return Result{}, fmt.Errorf("cannot run %q in the container: %w", command.Args[0], err)
	}
	args := []string{c.engine, "exec", "--interactive", "--workdir", containerWorkingDirectory}
	env := slices.DeleteFunc(slices.Clone(command.Env), isSandboxVariable)
	for _, entry := range env {
		name, _, _ := strings.Cut(entry, "=")
		args = append(args, "--env", name) // the value remains out of the process list
	}
	command.Args = slices.Concat(args, []string{c.name}, command.Args)
	command.Env = append(os.Environ(), env...)
	return runCommand(ctx, c, command)
}

func (c *container) startProcess(cmd *exec.Cmd) error {
	cmd.SysProcAttr = newProcessGroupAttributes()
	return startCommandExclusively(cmd)
}

func (c *container) waitForProcess(cmd *exec.Cmd, _ context.CancelCauseFunc) error {
	err := cmd.Wait()
	_, _ = c.runScript(context.Background(), nil, "kill -9 -1") // fails if no other process remains
	return err
}

// ListChangedFiles lists a temporary copy of the working directory.
func (c *container) ListChangedFiles() []File {
	archive, _ := c.runScript(context.Background(), nil, "tar -c -f - .") // the readable files are still listed
	reader := tar.NewReader(bytes.NewReader(archive))
	var files []File
	for header, err := reader.Next(); err == nil; header, err = reader.Next() {
		if header.Typeflag == tar.TypeReg {
			data, _ := io.ReadAll(reader)
			files = append(files, File{Path: path.Clean(header.Name), Data: data})
		}
	}
	workspace, err := New(files)
	if err != nil {
		return nil
	}
	defer workspace.Close()
	workspace.inputFiles = c.inputFiles
	return workspace.ListChangedFiles()
}

func (c *container) Close() {
	_ = c.stdin.Close()
	_ = c.client.Wait() // the init script ends with status 1
}
