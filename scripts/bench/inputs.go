//go:build linux

package main

import (
	"bufio"
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
)

// input is a file or directory that is created once, and cached between invocations.
type input struct {
	path         string
	dependencies []input
	writeFile    func(path string) error
}

func (b *bench) createInputs(inputs []input) error {
	for _, in := range inputs {
		if _, err := os.Stat(in.path); err == nil {
			continue
		}
		if err := b.createInputs(in.dependencies); err != nil {
			return err
		}
		fmt.Fprintln(os.Stderr, "creating", in.path)
		tempPath := filepath.Join(filepath.Dir(in.path), "unfinished-"+filepath.Base(in.path))
		if err := cmp.Or(os.RemoveAll(tempPath), in.writeFile(tempPath)); err != nil {
			return err
		}
		if err := os.Rename(tempPath, in.path); err != nil {
			return err
		}
	}
	return nil
}

// newGeneratedInput returns the input that gen.py writes for kind, "tasks" or "traces".
func (b *bench) newGeneratedInput(kind string, rows int) input {
	return input{path: filepath.Join(b.dataDirectory, fmt.Sprintf("%s-%d-%d.jsonl", kind, rows, b.seed)), writeFile: func(path string) error {
		file, err := os.Create(path)
		if err != nil {
			return err
		}
		cmd := b.newCommand(b.python, filepath.Join(b.sharedDirectory, "gen.py"), kind, strconv.Itoa(rows), strconv.Itoa(b.seed))
		cmd.Stdout, cmd.Stderr = file, os.Stderr
		return errors.Join(cmd.Run(), file.Close())
	}}
}

// newDerivedInput returns the input that the result of newProgram writes to path, from dependency.
func (b *bench) newDerivedInput(path string, dependency input, newProgram func(source, target string) toolCommand) input {
	return input{path, []input{dependency}, func(path string) error {
		_, err := b.measureOnce(newProgram(dependency.path, path), timeProcess)
		return err
	}}
}

// newTenfoldInput returns ten copies of traces, each with distinct item ids.
func newTenfoldInput(traces input) input {
	return input{traces.path + ".tenfold.jsonl", []input{traces}, func(path string) error {
		file, err := os.Create(path)
		if err != nil {
			return err
		}
		out := bufio.NewWriterSize(file, 1<<20)
		for round := 0; round < 10 && err == nil; round++ {
			err = copyWithIDPrefix(out, traces.path, fmt.Appendf(nil, `"item%d-`, round))
		}
		return errors.Join(err, out.Flush(), file.Close())
	}}
}

func copyWithIDPrefix(out *bufio.Writer, path string, prefix []byte) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	lines := bufio.NewScanner(file)
	for lines.Scan() {
		if _, err := fmt.Fprintf(out, "%s\n", bytes.Replace(lines.Bytes(), []byte(`"item-`), prefix, 1)); err != nil {
			return err
		}
	}
	return lines.Err()
}
