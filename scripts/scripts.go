// Package scripts embeds the Starlark library and the studies that evalsh init writes.
package scripts

import (
	"embed"
	"io/fs"
)

//go:embed lib starter all:templates
var embeddedFiles embed.FS

// GetLibrary returns the files that plans load as "@evalsh//NAME.star".
func GetLibrary() fs.FS { return getSubdirectory("lib") }

// GetStarter returns the files of the starter study. They include recorded calls, so the study runs without an API key.
func GetStarter() fs.FS { return getSubdirectory("starter") }

// GetTemplate returns the files of the template name, which is "claims" or "holdout".
func GetTemplate(name string) fs.FS { return getSubdirectory("templates/" + name) }

func getSubdirectory(name string) fs.FS {
	sub, _ := fs.Sub(embeddedFiles, name) // fails only if name is not a valid path
	return sub
}
