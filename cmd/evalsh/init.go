package main

import (
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"github.com/spf13/cobra"

	"evalsh/internal/suggest"
	"evalsh/scripts"
)

// studyTemplate is a study that init writes. nextSteps is a format string of the plan's path and its directory.
type studyTemplate struct {
	files     fs.FS
	nextSteps string
}

var studyTemplates = map[string]studyTemplate{
	"starter": {scripts.GetStarter(), "wrote %[1]s, with its test, its cases and a small model's recorded answers. Next:\n" +
		"  evalsh run %[1]s\n  evalsh test %[2]s\n  evalsh run %[1]s model=anthropic/claude-haiku-4-5\n"},
	"claims": {scripts.GetTemplate("claims"), "wrote %[1]s, with an example claim. Put your claims in %[2]s/claims, or pass claims=DIR. Next:\n" +
		"  evalsh freeze %[1]s models=anthropic/claude-haiku-4-5\n  evalsh run %[1]s\n  evalsh verify %[1]s\n"},
	"holdout": {scripts.GetTemplate("holdout"), "wrote %[1]s, with an example plugin and suite. Replace them in %[2]s, or pass plugin=DIR suite=DIR. Next:\n" +
		"  evalsh freeze %[1]s model=anthropic/claude-haiku-4-5 reviewer=anthropic/claude-haiku-4-5\n  evalsh run %[1]s\n  evalsh verify %[1]s\n"},
}

func newInitCommand() *cobra.Command {
	var templateName string
	command := &cobra.Command{
		Use: "init [DIR]", Short: "Create a study: a small example that runs without an API key, or a method's template", Args: cobra.MaximumNArgs(1),
		RunE: func(_ *cobra.Command, args []string) error {
			template, isKnown := studyTemplates[templateName]
			if !isKnown {
				return suggest.NewUnknownError("template", templateName, slices.Sorted(maps.Keys(studyTemplates)))
			}
			directory := "."
			if len(args) > 0 {
				directory = args[0]
			}
			return template.writeStudy(directory)
		},
	}
	command.Flags().StringVar(&templateName, "template", "starter", "the `NAME` of the study to write: starter, claims or holdout")
	return command
}

// writeStudy copies t to directory. It writes nothing if any of its files exists there.
func (t studyTemplate) writeStudy(directory string) error {
	err := fs.WalkDir(t.files, ".", func(name string, entry fs.DirEntry, err error) error {
		_, statErr := os.Lstat(filepath.Join(directory, name))
		if err == nil && statErr == nil && !entry.IsDir() {
			return fmt.Errorf("%s exists, and is never overwritten; pass another directory: evalsh init DIR", filepath.Join(directory, name))
		}
		return err
	})
	if err != nil {
		return err
	}
	if err := os.CopyFS(directory, t.files); err != nil {
		return err
	}
	fmt.Printf(t.nextSteps, filepath.Join(directory, "plan.star"), directory)
	return nil
}
