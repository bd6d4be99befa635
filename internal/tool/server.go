package tool

import (
	"context"
	"fmt"

	"evalsh/internal/digest"
	"evalsh/internal/model"
)

// Server is a stateful provider of tools, such as an MCP server or a sandbox. Each record has its own Session, and each
// result is a recorded call.
type Server struct {
	EndpointURL  string   // identifies the server in the store and in messages
	Identity     string   // everything else that determines its results; part of the key of each call
	RunsPrograms bool     // the server requires --allow-exec
	HasFiles     bool     // its sessions are FileSessions
	FilePaths    []string // templates for the files of a session's working directory

	// OpenSession starts a session in its initial state. An error stops the run.
	OpenSession func(ctx context.Context, files []model.File) (Session, error)
	// FetchListing returns the server's description of its tools. It is nil if the tools are known in advance.
	FetchListing func(ctx context.Context, files []model.File) (string, error)
}

// HashFiles returns a hash of the paths, modes and contents of files.
func HashFiles(files []model.File) string {
	var text []byte
	for _, file := range files {
		text = fmt.Appendf(text, "%q %t %s\n", file.Path, file.IsExecutable, digest.ComputeHex(file.Data))
	}
	return digest.ComputeHex(text)
}

// Session is one record's connection to a Server. It is not safe for concurrent use.
type Session interface {
	// CallTool executes a tool with a JSON object of arguments. An error means that the state of the session is lost.
	CallTool(ctx context.Context, name, arguments string) (Result, error)
	// HasOwnState reports whether the state starts with the session. Otherwise the effects of earlier sessions persist.
	HasOwnState() bool
	// Close ends the session's processes and deletes its files. It must be called once, and last.
	Close()
}

// FileSession is a Session whose files are part of the record.
type FileSession interface {
	Session
	// ListChangedFiles returns the files that the session's calls have created or modified.
	ListChangedFiles() []model.File
}
