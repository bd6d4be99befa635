package main

import (
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"evalsh/internal/plan"
	"evalsh/internal/textfmt"
	"evalsh/internal/vfs"
)

func newTestCommand() *cobra.Command {
	return &cobra.Command{
		Use: "test [PATH...]", Short: "Run the *_test.star files in the given directories, or the given files", ValidArgsFunction: completePlans,
		RunE: func(cmd *cobra.Command, paths []string) error {
			names, err := findTests(paths)
			if err != nil {
				return err
			}
			options := newOptions()
			var passedCount, failedCount int
			for _, name := range names {
				options.File = name
				outcomes, err := plan.RunTestFile(cmd.Context(), *options)
				if err != nil {
					return err
				}
				for _, outcome := range outcomes {
					if len(outcome.Failures) == 0 {
						passedCount++
						continue
					}
					failedCount++
					fmt.Println("FAIL", outcome.Name)
					for _, failure := range outcome.Failures {
						fmt.Println(textfmt.EscapeControl(failure.Error()))
					}
				}
			}
			fmt.Printf("%d passed, %d failed\n", passedCount, failedCount)
			if failedCount > 0 {
				return errReported
			}
			return nil
		},
	}
}

// findTests returns each file in paths, and the *_test.star files of each directory or glob. The default path is ".".
func findTests(paths []string) (tests []string, err error) {
	if len(paths) == 0 {
		paths = []string{"."}
	}
	for _, path := range paths {
		names, err := vfs.New(".").ExpandPath(path)
		if err != nil {
			return nil, err
		}
		tests = append(tests, slices.DeleteFunc(names, func(name string) bool { return name != path && !strings.HasSuffix(name, "_test.star") })...)
	}
	if len(tests) == 0 {
		return nil, fmt.Errorf("no *_test.star file in %s", strings.Join(paths, ", "))
	}
	return tests, nil
}
