package main

import (
	"fmt"

	"github.com/spf13/cobra"

	"evalsh/builtins"
)

func newHelpCommand() *cobra.Command {
	var markdown bool
	cmd := &cobra.Command{
		Use: "help [NAME]", Short: `Describe a command or a builtin; "help builtins" lists the builtins`, Args: cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			if markdown {
				_, err := fmt.Print(builtins.RenderReference())
				return err
			}
			command, _, err := cmd.Root().Find(args)
			if len(args) == 0 || err == nil && command != cmd.Root() {
				return command.Help()
			}
			topic := args[0]
			if topic == "builtins" {
				topic = ""
			}
			text, err := builtins.GetHelp(topic)
			if err == nil {
				fmt.Println(text)
			}
			return err
		},
	}
	cmd.Flags().BoolVar(&markdown, "markdown", false, "print the complete builtin reference as Markdown")
	return cmd
}
