package blob

import (
	"errors"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

// setEnvironment replaces the AWS_* variables and the home directory, so that requests go only to endpoint.
func setEnvironment(t *testing.T, endpoint string) (homeDirectory string) {
	for _, variable := range os.Environ() {
		if name, _, _ := strings.Cut(variable, "="); strings.HasPrefix(name, "AWS_") {
			t.Setenv(name, "")
		}
	}
	homeDirectory = t.TempDir()
	t.Setenv("HOME", homeDirectory)
	t.Setenv("AWS_ENDPOINT_URL", endpoint)
	t.Setenv("AWS_REGION", "test-1")
	return homeDirectory
}

func TestNewBucket_ParsesLocation(t *testing.T) {
	setEnvironment(t, "http://127.0.0.1")
	for location, expected := range map[string]string{
		"s3://studies": "s3://studies", "s3://studies/": "s3://studies", "s3://studies/a/b/": "s3://studies/a/b",
		"s3://": "", "s3:///a": "", "s3://a b/c": "", "gs://studies/a": "",
	} {
		got := ""
		if bucket, err := NewBucket(location); err == nil {
			got = bucket.String()
		}
		if got != expected {
			t.Errorf("%s: got %q, expected %q", location, got, expected)
		}
	}
}

func TestNewBucket_RejectsInvalidEndpoint(t *testing.T) {
	for _, endpoint := range []string{"127.0.0.1:9000", "localhost:9000", "http://127.0.0.1/studies"} {
		setEnvironment(t, endpoint)
		if _, err := NewBucket("s3://studies"); err == nil || !strings.Contains(err.Error(), "AWS_ENDPOINT_URL") {
			t.Errorf("%s: got %v, expected an error that names the variable", endpoint, err)
		}
	}
}

func TestPutObject_SignsWithEnvironmentBeforeCredentialsFile(t *testing.T) {
	for name, c := range map[string]struct{ accessKey, profile, expected string }{
		"environment":     {"from-environment", "lab", "from-environment"},
		"default profile": {"", "", "from-default"},
		"named profile":   {"", "lab", "from-lab"},
		"anonymous":       {"", "absent", ""},
	} {
		t.Run(name, func(t *testing.T) {
			accessKeys := make(chan string, 1)
			server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
				_, credential, _ := strings.Cut(r.Header.Get("Authorization"), "Credential=")
				accessKey, _, _ := strings.Cut(credential, "/")
				accessKeys <- accessKey
				w.WriteHeader(http.StatusForbidden)
			}))
			defer server.Close()
			path := filepath.Join(setEnvironment(t, server.URL), "credentials")
			const profiles = "[default]\naws_access_key_id=from-default\naws_secret_access_key=made-up\n[lab]\naws_access_key_id=from-lab\naws_secret_access_key=made-up\n"
			t.Setenv("AWS_SHARED_CREDENTIALS_FILE", path)
			t.Setenv("AWS_PROFILE", c.profile)
			t.Setenv("AWS_ACCESS_KEY_ID", c.accessKey)
			t.Setenv("AWS_SECRET_ACCESS_KEY", c.accessKey)
			bucket, err := NewBucket("s3://studies/a")
			if err := errors.Join(err, os.WriteFile(path, []byte(profiles), 0o600)); err != nil {
				t.Fatal(err)
			}
			if err := bucket.PutObject(t.Context(), "b", strings.NewReader("c"), 1); !errors.Is(err, ErrRejected) {
				t.Fatalf("got %v, expected ErrRejected", err)
			}
			if got := <-accessKeys; got != c.expected {
				t.Errorf("access key: got %q, expected %q", got, c.expected)
			}
		})
	}
}
