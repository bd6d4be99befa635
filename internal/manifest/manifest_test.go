package manifest

import (
	"errors"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"

	_ "evalsh/internal/seeded"
	"evalsh/internal/vfs"
)

// helloHash is the output of: echo hello | sha256sum
const helloHash = "5891b5b522d5df086d0ff0b110fbd9d21bb4fc7163af34d08286a2e846f6be03"

// checkError fails the test unless err contains expected, or is nil and expected is empty.
func checkError(t *testing.T, err error, expected string) {
	t.Helper()
	if (err == nil) != (expected == "") || err != nil && !strings.Contains(err.Error(), expected) {
		t.Errorf("got error %v, expected %q", err, expected)
	}
}

func TestVerifyChecksums_ReadsSha256sumFormats(t *testing.T) {
	for name, c := range map[string]struct{ list, expectedError string }{
		"text mode":    {helloHash + "  a b.txt\n", ""},
		"binary mode":  {helloHash + " *./a b.txt", ""},
		"BOM and CRLF": {"\uFEFF# frozen\r\n\r\n" + strings.ToUpper(helloHash) + "  a b.txt\r\n", ""},
		"tag":          {"SHA256 (a b.txt) = " + helloHash, ""},
		"changed":      {"0" + helloHash[1:] + "  a b.txt", "a b.txt has changed"},
		"missing":      {helloHash + "  absent.txt", "absent.txt is missing"},
		"short hash":   {helloHash[1:] + "  a b.txt", "line 1 is not"},
		"empty":        {"# nothing\n", "contains no file"},
	} {
		t.Run(name, func(t *testing.T) {
			files := vfs.New(t.TempDir())
			checkError(t, errors.Join(files.WriteFile("suite/a b.txt", []byte("hello\n")), files.WriteFile("suite/list", []byte(c.list))), "")
			_, err := VerifyChecksums(files, "suite/list", "")
			checkError(t, err, c.expectedError)
		})
	}
}

func TestParseText_RoundTripsWithCRLF(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		hashes := rapid.MapOfN(rapid.StringMatching(`[a-zé#* ./]{1,12}`), rapid.StringMatching(`[0-9a-f]{64}`), 1, 5).Draw(t, "hashes")
		assignments := rapid.MapOfN(rapid.String(), rapid.String(), 1, 3)
		params := Params{Values: assignments.Draw(t, "values"), Paths: assignments.Draw(t, "paths")}
		written, err := New(Metadata{BuiltinsVersion, "data/x", rapid.Bool().Draw(t, "keepsCalls"), []string{"a b", "c"}, params}, hashes)
		if err != nil {
			t.Fatal(err)
		}
		parsed, err := ParseText([]byte(strings.ReplaceAll(string(written.Text), "\n", "\r\n")))
		if diff := cmp.Diff(written, parsed); diff != "" {
			t.Fatalf("parsed manifest, with error %v (-expected +actual):\n%s", err, diff)
		}
	})
}

func TestParseText_RejectsEditedOrNewerManifest(t *testing.T) {
	const text = "# evalsh-manifest 1\n# evalsh-builtins 1\n# store data/x\n# calls fresh\n" + helloHash + "  a\n"
	for name, c := range map[string]struct{ oldText, replacement, expectedError string }{
		"unmodified":     {"", "", ""},
		"newer format":   {"manifest 1", "manifest 2", "upgrade evalsh"},
		"newer builtins": {"builtins 1", "builtins 99", "upgrade evalsh"},
		"unknown calls":  {"fresh", "other", "has changed"},
		"added comment":  {"# store", "# note\n# store", "has changed"},
	} {
		t.Run(name, func(t *testing.T) {
			_, err := ParseText([]byte(strings.Replace(text, c.oldText, c.replacement, 1)))
			checkError(t, err, c.expectedError)
		})
	}
}

func TestCheckUnchanged_DetectsOnlyFrozenFiles(t *testing.T) {
	frozen := &Manifest{Files: vfs.Hashes{"plan.star": helloHash}, Metadata: Metadata{Store: "cases/store", Inputs: []string{"cases"}}}
	for name, expectedError := range map[string]string{
		"plan.star": "plan.star has changed", "plan_test.star": "was added", "cases/a": "was added", "cases/store/a": "", "notes": "",
	} {
		t.Run(name, func(t *testing.T) {
			files := vfs.New(t.TempDir())
			checkError(t, errors.Join(files.WriteFile("plan.star", []byte("hello\n")), files.WriteFile(name, nil)), "")
			checkError(t, FileSet{files, "plan.star"}.CheckUnchanged(frozen), expectedError)
		})
	}
}
