package builtins

import (
	"evalsh/internal/arms"
	"evalsh/internal/tool/mcp"
)

func init() {
	declareBuiltin(builtin{
		Signature: `connect_mcp(command = None, url = None, tools = None, descriptions = {}, files = [], env = {}, timeout = 60)`,
		Help: "Returns the tools of a Model Context Protocol server, for the `tools` of an `arm`. Each record has its own connection. Pass " +
			"one of `command` and `url`.\n\n" +
			"- `command`: the program and arguments of a server that uses stdio. It starts once per record, in a new directory.\n" +
			"- `url`: the address of a server that uses streamable HTTP.\n" +
			"- `tools`: the names of the tools to offer. The default is all of them.\n" +
			"- `descriptions`: a dict from tool names to descriptions that replace the server's.\n" +
			"- `files`: the files to copy into the directory of `command` first. Their paths may contain `{column}`.\n" +
			"- `env`: environment variables for `command`, which receives none of your keys.\n" +
			"- `timeout`: the time limit of the connection and of each call, in seconds.",
		Example: `files = connect_mcp(command = ["npx", "-y", "@modelcontextprotocol/server-filesystem", "."], tools = ["read_text_file"], files = ["notes"])
reader = arm("{question}", tools = [files])`,
		Notes: "The server's listing and results are recorded, so a replay needs no server. A `command` runs with your permissions, and only " +
			"if evalsh is started with `--allow-exec`.",
	}, func(_ *call, a struct {
		Command, Tools, Files []string
		URL                   string
		Descriptions, Env     []namedValue[string]
		Timeout               arms.Seconds
	}) (any, error) {
		timeout, err := a.Timeout.ToDuration()
		if err != nil {
			return nil, err
		}
		source, err := mcp.New(mcp.Config{
			Command: a.Command, Env: collectNamedValues(a.Env), FilePaths: a.Files, URL: a.URL, Timeout: timeout,
			Tools: a.Tools, Descriptions: collectNamedValues(a.Descriptions),
		})
		return &opaqueValue{kind: "mcp_server", value: source}, err
	})
}

func collectNamedValues[T any](entries []namedValue[T]) map[string]T {
	values := make(map[string]T, len(entries))
	for _, entry := range entries {
		values[entry.Name] = entry.Value
	}
	return values
}
