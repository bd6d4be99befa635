package plan

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"time"

	"evalsh/internal/digest"
	"evalsh/internal/runlog"
	"evalsh/internal/timestamp"
	"evalsh/internal/vfs"
)

// getTokenName returns the name, in the declared store, of the time-stamp token of planID.
func getTokenName(planID string) string {
	return path.Join("timestamps", runlog.ShortenID(planID)+".tsr")
}

// readToken returns the token of planID in store, or nil if there is none.
func readToken(store *vfs.FS, planID string) (*timestamp.Token, error) {
	response, err := store.ReadFile(getTokenName(planID))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	token, err := timestamp.ParseResponse(response, planID)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", vfs.FormatPath(store.GetAbsolutePath(getTokenName(planID))), err)
	}
	return token, nil
}

// storeToken requests a token for planID from url, unless store already has a valid token, whose time is earlier.
func storeToken(ctx context.Context, url string, store *vfs.FS, planID string) (*timestamp.Token, error) {
	if token, _ := readToken(store, planID); token != nil {
		return token, nil
	}
	response, err := timestamp.RequestToken(ctx, url, planID)
	if err != nil {
		return nil, fmt.Errorf("--timestamp: %w; the plan was not frozen", err)
	}
	if err := store.WriteFile(getTokenName(planID), response); err != nil {
		return nil, err
	}
	return readToken(store, planID)
}

// describeToken returns the sentence that a report states about token, or "" if it is nil.
func describeToken(token *timestamp.Token) string {
	if token == nil {
		return ""
	}
	return fmt.Sprintf("A timestamp signed as %q says that the plan existed by %s; it does not date the data.",
		token.Signer.Subject.String(), token.Time.Format(time.RFC3339))
}

// verifyToken returns the lines that verify prints about token, which may be nil. If rootsPath is not empty, it returns
// an error unless the signer chains to a certificate in that file.
func verifyToken(token *timestamp.Token, rootsPath string) (string, error) {
	switch {
	case token == nil && rootsPath != "":
		return "", errors.New("--timestamp-roots: this version has no timestamp; omit the flag")
	case token == nil:
		return "", nil
	case rootsPath == "":
		return fmt.Sprintf("timestamp: %s\n  its signature is valid, but its signer is not checked (certificate SHA-256 %s); pass --timestamp-roots FILE\n",
			describeToken(token), digest.ComputeHex(token.Signer.Raw)), nil
	}
	roots, err := os.ReadFile(rootsPath)
	if err == nil {
		err = token.CheckSigner(roots)
	}
	if err != nil {
		return "", fmt.Errorf("--timestamp-roots %s: %w", rootsPath, err)
	}
	return fmt.Sprintf("timestamp: %s\n  its signature is valid, and its signer is certified by %s\n", describeToken(token), rootsPath), nil
}
