package plan

import (
	"context"
	"errors"
	"fmt"
	"path"
	"strings"

	"evalsh/internal/display"
	"evalsh/internal/download"
	"evalsh/internal/interp"
	"evalsh/internal/textfmt"
	"evalsh/internal/vfs"
)

// downloadDirectory is the download cache, relative to the plan's directory. A relative path is the same on every
// machine, and verify reads only inside the plan's repository.
const downloadDirectory = ".evalsh/downloads"

var errDownloadWithoutHash = errors.New("sha256: got None, expected the file's hash in a frozen plan; run the plan unfrozen or with --explore, which prints it")

// DownloadFile returns the relative path of the requested file, and allows the plan to read it.
// It sets request.IsOffline and request.ReportProgress.
func (in *Inputs) DownloadFile(ctx context.Context, request download.Request) (string, error) {
	env := in.env
	if env.mode.IsFrozen && request.SHA256 == "" {
		return "", errDownloadWithoutHash
	}
	if err := env.tasks.WaitForTasks(); err != nil { // tasks read env.policy
		return "", err
	}
	progress := display.NewDownloadProgress(env.options.Stderr)
	request.ReportProgress = progress.ReportProgress
	request.IsOffline = !env.allowsDownloads
	cache := vfs.NewConfined(env.source.root, env.files.GetAbsolutePath(downloadDirectory))
	file, err := download.FetchFile(ctx, cache, request)
	progress.ClearBar()
	if errors.Is(err, download.ErrNotCached) {
		return "", fmt.Errorf("%w; verify and --offline never download, so fetch it first with: evalsh run PLAN.star --dry-run", err)
	}
	if err != nil {
		return "", err
	}
	if file.IsDownloaded {
		if err := cache.WriteFile(".gitignore", []byte("*\n")); err != nil {
			return "", err
		}
	}
	if request.SHA256 == "" {
		fmt.Fprintf(env.options.Stderr, "%s has sha256 = %q\n", textfmt.EscapeControl(path.Base(file.Name)), file.SHA256)
	}
	if env.policy != nil {
		env.policy.AllowReading(cache.GetAbsolutePath(file.Name))
	}
	return path.Join(downloadDirectory, file.Name), nil
}

func isDownloadedFile(name string) bool { return strings.HasPrefix(name, downloadDirectory+"/") }

// checkDownloadHashes returns an error if the plan of planSource, which has a manifest, calls download_file without
// a hash before its first model call.
func checkDownloadHashes(ctx context.Context, options Options, planSource *source) error {
	moduleInfo, err := interp.AnalyzeModule(options.File, planSource.readModule)
	if err != nil || len(moduleInfo.FirstArguments["download_file"]) == 0 {
		return err
	}
	r := newSilentRun(options, planSource)
	err = r.runTemporarily(temporaryRun{}, func() error { return r.ExecPlan(ctx, options.NewSession(r)) })
	if errors.Is(err, errDownloadWithoutHash) {
		return err
	}
	return context.Cause(ctx) // any other error is left for a run to report
}
