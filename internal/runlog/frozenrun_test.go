package runlog

import (
	"errors"
	"strings"
	"testing"

	"evalsh/internal/vfs"
)

const testPlanID = "0123456789abcdef"

func requireNoError(t *testing.T, errs ...error) {
	t.Helper()
	if err := errors.Join(errs...); err != nil {
		t.Fatal(err)
	}
}

// newFinishedRun returns a run with the result "verdict" and two receipts, and the names of their files.
func newFinishedRun(t *testing.T) (run *FrozenRun, receiptNames []string) {
	run = newFrozenRun(t.TempDir(), testPlanID, 1, nil)
	requireNoError(t, run.InitDirectory([]byte("manifest")), run.Directory.WriteFile("results/verdict.txt", []byte("yes\n")))
	outputs, err := run.HashOutputs()
	receipt := &Receipt{Format: ReceiptFormat, PlanID: testPlanID, RunNumber: 1, Status: StatusDone, Outputs: outputs}
	requireNoError(t, err, run.AddReceipt(receipt), run.AddReceipt(receipt))
	receiptNames, err = run.Directory.ExpandPath("receipts")
	requireNoError(t, err)
	return run, receiptNames
}

func TestLoadRun_RejectsEditedOrMissingReceipt(t *testing.T) {
	for expected, damage := range map[string]func(*vfs.FS, string) error{
		"has changed": func(files *vfs.FS, name string) error { return files.WriteFile(name, []byte(`{"format": 1}`)) },
		"is missing":  (*vfs.FS).Remove,
	} {
		t.Run(expected, func(t *testing.T) {
			run, receiptNames := newFinishedRun(t)
			_, err := LoadRun(run.storeRoot, testPlanID, 1, nil)
			requireNoError(t, err, damage(run.Directory, receiptNames[0]))
			if _, err := LoadRun(run.storeRoot, testPlanID, 1, nil); err == nil || !strings.Contains(err.Error(), expected) {
				t.Errorf("got %v, expected %q", err, expected)
			}
		})
	}
}

func TestArchiveResult_MovesFileUnderReceiptNumber(t *testing.T) {
	run, _ := newFinishedRun(t)
	requireNoError(t, run.ArchiveResult("verdict"))
	if data, err := run.Directory.ReadFile("superseded/002/verdict.txt"); string(data) != "yes\n" {
		t.Errorf("got %q and %v, expected the archived result", data, err)
	}
}

func TestRemoveUnusedRerun_RetainsRerunWithCalls(t *testing.T) {
	for hasCall, expectedCount := range map[bool]int{false: 1, true: 2} {
		run, _ := newFinishedRun(t)
		rerun := run.NewRerun("reason")
		requireNoError(t, rerun.StartRerun(t.Context(), nil, nil))
		if hasCall {
			requireNoError(t, rerun.Directory.WriteFile("calls/journal-1.jsonl", []byte("{}\n")))
		}
		_, err := rerun.RemoveUnusedRerun()
		requireNoError(t, err)
		if count := CountRuns(run.storeRoot, testPlanID); count != expectedCount {
			t.Errorf("hasCall = %t: got %d runs, expected %d", hasCall, count, expectedCount)
		}
	}
}

func TestImportResults_PreservesUserFile(t *testing.T) {
	run, _ := newFinishedRun(t)
	files := vfs.New(t.TempDir())
	directory, err := OpenOutputDirectory(files.GetAbsolutePath("."))
	requireNoError(t, err, files.WriteFile("verdict.txt", []byte("user")))
	if directory.ImportResults(run, run.GetLastReceipt()) == nil {
		t.Error("got nil, expected a conflict error")
	}
	if data, _ := files.ReadFile("verdict.txt"); string(data) != "user" {
		t.Errorf("got %q, expected the user's contents", data)
	}
}
