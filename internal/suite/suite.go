// Package suite reads the suites of `claude plugin eval` as cases, and grades
// records by the graders that each case declares.
package suite

import (
	"errors"
	"fmt"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"evalsh/internal/table"
	"evalsh/internal/tablefile"
	"evalsh/internal/vfs"
)

const (
	promptFile = "prompt.md"
	caseFile   = "case.yaml"
)

// ReadSuite returns a row for each case below dir that loads, and an error for each that does not.
func ReadSuite(fsys *vfs.FS, dir string) (cases *table.Table, caseErrors []error, err error) {
	names, err := fsys.ExpandPath(dir)
	if err != nil {
		return nil, nil, err
	}
	if !fsys.IsDir(dir) {
		return nil, nil, fmt.Errorf("%s is not a directory; pass the directory that contains the cases", dir)
	}
	var rows []table.Dict
	directories := map[string]string{}
	for _, directory := range listCaseDirectories(names) {
		c, err := caseDirectory{fsys, dir, directory, names}.loadCase()
		if err == nil && directories[c.Name] != "" {
			err = fmt.Errorf("%s has the name %q too; rename one", directories[c.Name], c.Name)
		}
		if err != nil {
			caseErrors = append(caseErrors, fmt.Errorf("%s: %w", directory, err))
			continue
		}
		directories[c.Name] = directory
		rows = append(rows, c.toRow())
	}
	if len(rows)+len(caseErrors) == 0 {
		return nil, nil, fmt.Errorf("%s contains no case: no directory in it has a %s or a %s", dir, promptFile, caseFile)
	}
	cases, err = table.FromRows(rows, "id", "prompt")
	return cases, caseErrors, err
}

// listCaseDirectories returns the sorted directories that contain a case file, except those nested in another case.
func listCaseDirectories(names []string) (directories []string) {
	all := map[string]bool{}
	for _, name := range names {
		if base := path.Base(name); base == promptFile || base == caseFile {
			all[path.Dir(name)] = true
		}
	}
	for directory := range all {
		isNested := false
		for ancestor := directory; path.Dir(ancestor) != ancestor; ancestor = path.Dir(ancestor) {
			isNested = isNested || all[path.Dir(ancestor)]
		}
		if !isNested {
			directories = append(directories, directory)
		}
	}
	slices.Sort(directories)
	return directories
}

// caseDirectory is the directory of one case.
type caseDirectory struct {
	fsys            *vfs.FS
	suitePath, path string
	names           []string // the sorted paths of all files in the suite
}

func (f caseDirectory) hasFile(name string) bool {
	_, found := slices.BinarySearch(f.names, path.Join(f.path, name))
	return found
}

// readFile returns the file name with LF line endings, so that call keys do not depend on a checkout's line endings.
func (f caseDirectory) readFile(name string) (string, error) {
	name = path.Join(f.path, name)
	if !vfs.IsWithin(f.fsys.GetAbsolutePath(f.suitePath), f.fsys.GetAbsolutePath(name)) {
		return "", fmt.Errorf("%s is outside the suite directory", name)
	}
	data, err := tablefile.ReadText(f.fsys, name)
	return strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(string(data)), err
}

func (f caseDirectory) loadCase() (*testCase, error) {
	c := &testCase{Name: filepath.Base(f.fsys.GetAbsolutePath(f.path)), Runs: 3, directory: f.path, execution: execution{MaxTurns: 10, TimeoutSeconds: 300}}
	parse := func(name string, parseText func(text string) error) error {
		text, err := f.readFile(name)
		if err == nil {
			err = parseText(text)
		}
		if err != nil {
			return fmt.Errorf("%s: %w", name, err)
		}
		return nil
	}
	var errs []error
	if f.hasFile(caseFile) {
		errs = append(errs, parse(caseFile, c.parseYAML))
	}
	if f.hasFile(promptFile) {
		errs = append(errs, parse(promptFile, c.parsePrompt))
	}
	for _, name := range f.names {
		if base := path.Base(name); path.Ext(base) == ".md" && name == path.Join(f.path, "graders", base) {
			errs = append(errs, parse("graders/"+base, func(text string) error { return c.parseGrader(strings.TrimSuffix(base, ".md"), text) }))
		}
	}
	for i := range c.graders {
		if g := &c.graders[i]; g.BaselineFile != "" {
			errs = append(errs, parse(g.BaselineFile, g.parseBaseline))
		}
	}
	if err := errors.Join(errs...); err != nil {
		return nil, err
	}
	return c, c.validateCase()
}
