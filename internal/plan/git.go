package plan

import (
	"context"
	"net/url"
	"slices"
	"strings"

	"evalsh/internal/digest"
	"evalsh/internal/vfs"
)

// getRemoteURL returns the URL of the default remote of the repository that contains directory, without credentials,
// or "" if there is none.
func getRemoteURL(ctx context.Context, directory string) string {
	remote, _ := runGit(ctx, directory, "ls-remote", "--get-url") // reads only the configuration
	remote = strings.TrimSpace(remote)
	if !isURL(remote) {
		return remote
	}
	parsed, err := url.Parse(remote)
	if err != nil {
		return ""
	}
	if parsed.Scheme == "ssh" && parsed.User != nil {
		parsed.User = url.User(parsed.User.Username())
	} else {
		parsed.User = nil // the user name may be a token
	}
	parsed.RawQuery = ""
	return parsed.String()
}

// listIgnoredFiles returns the elements of names, relative to directory, that git ignores.
func listIgnoredFiles(ctx context.Context, directory *vfs.FS, names []string) (ignored []string) {
	if len(names) == 0 {
		return nil
	}
	output, _ := runGit(ctx, directory.GetAbsolutePath("."), "ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--directory", ":/")
	paths := strings.FieldsFunc(output, func(r rune) bool { return r == 0 })
	return slices.DeleteFunc(names, func(name string) bool {
		return !slices.ContainsFunc(paths, func(path string) bool {
			return vfs.IsWithin(directory.GetAbsolutePath(path), directory.GetAbsolutePath(name))
		})
	})
}

// findCommittedFile returns the contents with the given hash that the file name, relative to directory, had in one of
// the latest commits that changed it, or nil if there is none.
func findCommittedFile(ctx context.Context, directory *vfs.FS, name, hash string) []byte {
	commits, _ := runGit(ctx, directory.GetAbsolutePath("."), "rev-list", "--max-count=50", "HEAD", "--", ":(literal)"+name)
	for commit := range strings.FieldsSeq(commits) {
		data, _ := runGit(ctx, directory.GetAbsolutePath("."), "cat-file", "blob", commit+":./"+name)
		if digest.ComputeHex(data) == hash {
			return []byte(data)
		}
	}
	return nil
}
