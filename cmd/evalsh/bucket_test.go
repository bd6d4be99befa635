//go:build unix

package main

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/minio/minio-go/v7"
	"github.com/minio/minio-go/v7/pkg/credentials"

	"evalsh/internal/providertest"
)

const (
	bucketAccessKey = "made-up-access-key"
	bucketSecretKey = "made-up-secret-key"
	bucketConfig    = `{"identities": [
		{"name": "writer", "credentials": [{"accessKey": "made-up-access-key", "secretKey": "made-up-secret-key"}], "actions": ["Admin", "Read", "List", "Write"]},
		{"name": "reader", "credentials": [{"accessKey": "reader", "secretKey": "made-up-secret-key"}], "actions": ["Read", "List"]}]}`
	bucketPlan = `plan("study", budget_usd = 10)
priced = model("openai/mock", price = {"input": 1, "output": 1}, max_tokens = 10)
runs = run_arms(table({"q": [str(i) for i in range(20)]}), {"only": "{q}"}, priced)
graded = grade(runs, graders.judge(priced, "It is polite.", votes = 1))
publish("answers", graded.select("output"))
print("graded", len(graded))
`
	bucketPlanCallCount = 40
)

// seaweedServer is a SeaweedFS process on loopback that has the bucket "studies".
type seaweedServer struct {
	directory, address string
	args               []string
	process            *exec.Cmd
}

func newSeaweedServer(t *testing.T) *seaweedServer {
	t.Helper()
	if _, err := exec.LookPath("weed"); err != nil || testing.Short() {
		t.Skip("requires weed on PATH, and no -short")
	}
	s := &seaweedServer{directory: t.TempDir()}
	if err := os.WriteFile(filepath.Join(s.directory, "s3.json"), []byte(bucketConfig), 0o600); err != nil {
		t.Fatal(err)
	}
	s.args = strings.Fields(`server -dir=. -ip=127.0.0.1 -ip.bind=127.0.0.1 -master.telemetry=false -master.peers=none
		-master.volumeSizeLimitMB=16 -volume.max=32 -volume.minFreeSpace=1MiB -filer.localSocket=filer.sock
		-s3 -s3.config=s3.json -s3.localSocket=s3.sock -s3.port.iceberg=0`)
	for _, name := range strings.Fields("master.port master.port.grpc volume.port volume.port.grpc filer.port filer.port.grpc s3.port.grpc s3.port") {
		listener, err := net.Listen("tcp", "127.0.0.1:0")
		if err != nil {
			t.Fatal(err)
		}
		defer listener.Close()
		s.address = listener.Addr().String()
		s.args = append(s.args, fmt.Sprintf("-%s=%d", name, listener.Addr().(*net.TCPAddr).Port))
	}
	t.Cleanup(s.killProcess)
	return s
}

// startProcess starts the server, and waits until it stores an object.
func (s *seaweedServer) startProcess(t *testing.T) {
	t.Helper()
	s.process = exec.Command("weed", s.args...)
	s.process.Dir, s.process.Env = s.directory, []string{"HOME=" + s.directory}
	if err := s.process.Start(); err != nil {
		t.Fatal(err)
	}
	client, err := minio.New(s.address, &minio.Options{Creds: credentials.NewStaticV4(bucketAccessKey, bucketSecretKey, ""), MaxRetries: 1})
	if err != nil {
		t.Fatal(err)
	}
	ctx, cancel := context.WithTimeout(t.Context(), 3*time.Minute)
	defer cancel()
	for ; ctx.Err() == nil; time.Sleep(200 * time.Millisecond) {
		_ = client.MakeBucket(ctx, "studies", minio.MakeBucketOptions{}) // the bucket already exists after a restart
		if _, err = client.PutObject(ctx, "studies", "unrelated/notes.txt", strings.NewReader("text"), 4, minio.PutObjectOptions{}); err == nil {
			return
		}
	}
	t.Fatalf("SeaweedFS startup: got %v, expected no error", err)
}

func (s *seaweedServer) killProcess() {
	if s.process != nil {
		_ = s.process.Process.Kill()
		_ = s.process.Wait()
	}
}

// bucketClient runs evalsh in its own directory, as on a machine without a shared disk.
type bucketClient struct {
	t                   *testing.T
	directory, location string
	env                 []string
}

func newBucketClient(t *testing.T, server *seaweedServer, models *providertest.Server) *bucketClient {
	t.Helper()
	c := &bucketClient{t: t, directory: t.TempDir(), location: "s3://studies/" + t.Name()}
	c.env = []string{
		"HOME=" + c.directory, "AWS_ENDPOINT_URL=http://" + server.address,
		"AWS_ACCESS_KEY_ID=" + bucketAccessKey, "AWS_SECRET_ACCESS_KEY=" + bucketSecretKey,
	}
	for name, value := range models.GetEnv() {
		c.env = append(c.env, name+"="+value)
	}
	if err := os.WriteFile(filepath.Join(c.directory, "study.star"), []byte(bucketPlan), 0o666); err != nil {
		t.Fatal(err)
	}
	runShell(t, c.directory, "evalsh freeze study.star")
	return c
}

func (c *bucketClient) newCommand(args ...string) *exec.Cmd {
	cmd := exec.CommandContext(c.t.Context(), "evalsh", append(args, "study.star", "--store", c.location)...)
	cmd.Dir, cmd.Env = c.directory, c.env
	return cmd
}

func (c *bucketClient) assertOutput(expectedStatus int, expectedText string, args ...string) {
	c.t.Helper()
	cmd := c.newCommand(args...)
	output, _ := cmd.CombinedOutput()
	if status := cmd.ProcessState.ExitCode(); status != expectedStatus || !strings.Contains(string(output), expectedText) {
		c.t.Errorf("evalsh %s: got status %d and\n%s\nexpected status %d and %q", args, status, output, expectedStatus, expectedText)
	}
}

// startUntilOutput starts a command, and returns when it has printed text. waitForExit requires status 0.
func (c *bucketClient) startUntilOutput(text string, args ...string) (waitForExit func()) {
	c.t.Helper()
	cmd := c.newCommand(args...)
	stderr, err := cmd.StderrPipe()
	if err == nil {
		err = cmd.Start()
	}
	if err != nil {
		c.t.Fatal(err)
	}
	reader := bufio.NewReader(stderr)
	for output := ""; !strings.Contains(output, text); {
		line, err := reader.ReadString('\n')
		if output += line; err != nil {
			c.t.Fatalf("evalsh %s: got\n%s\nexpected %q", args, output, text)
		}
	}
	return func() {
		output, _ := io.ReadAll(reader)
		if err := cmd.Wait(); err != nil {
			c.t.Errorf("evalsh %s: got %v, expected exit status 0; output:\n%s", args, err, output)
		}
	}
}

func assertCallCount(t *testing.T, models *providertest.Server, expected int) {
	t.Helper()
	if got := len(models.GetCalls()); got != expected {
		t.Errorf("call count: got %d, expected %d", got, expected)
	}
}

func TestRun_KeepsStoreInBucket(t *testing.T) {
	server := newSeaweedServer(t)
	server.startProcess(t)
	// startModels starts a model server that calls onCall before each answer.
	startModels := func(t *testing.T, onCall func(number int)) *providertest.Server {
		return providertest.StartServer(t, func(c providertest.Call) providertest.Answer {
			onCall(c.Number)
			return providertest.Answer{Text: c.Prompt}
		})
	}
	assertComplete := func(t *testing.T, models *providertest.Server) {
		newBucketClient(t, server, models).assertOutput(exitDone, "graded 20", "run")
		reader := newBucketClient(t, server, models)
		reader.env = append(reader.env, "AWS_ACCESS_KEY_ID=reader")
		reader.assertOutput(exitDone, "verified: run 1", "verify")
		reader.assertOutput(exitDone, "graded 20", "run")
		assertCallCount(t, models, bucketPlanCallCount)
	}

	t.Run("four shards with a judge", func(t *testing.T) {
		models := startModels(t, func(int) {})
		var shards sync.WaitGroup
		for index := range 4 {
			client := newBucketClient(t, server, models)
			shards.Go(func() { client.assertOutput(exitDone, "", "run", "--shard", strconv.Itoa(index)+"/4") })
		}
		shards.Wait()
		assertCallCount(t, models, bucketPlanCallCount)
		assertComplete(t, models)
	})

	t.Run("read-only credentials", func(t *testing.T) {
		models := startModels(t, func(int) {})
		client := newBucketClient(t, server, models)
		client.env = append(client.env, "AWS_ACCESS_KEY_ID=reader")
		client.assertOutput(exitError, "AccessDenied", "run")
		assertCallCount(t, models, 0)
	})

	t.Run("missing bucket", func(t *testing.T) {
		client := newBucketClient(t, server, startModels(t, func(int) {}))
		client.location = "s3://absent/study"
		client.assertOutput(exitError, "NoSuchBucket", "run")
	})

	t.Run("two runs at once", func(t *testing.T) {
		called, released := make(chan bool, 2*bucketPlanCallCount), make(chan bool)
		release := sync.OnceFunc(func() { close(released) })
		defer release()
		models := startModels(t, func(int) {
			called <- true
			<-released
		})
		waitForFirst := newBucketClient(t, server, models).startUntilOutput("", "run")
		select {
		case <-called:
		case <-time.After(time.Minute):
			t.Fatal("first run: got 0 calls within 1 minute, expected at least 1")
		}
		waitForSecond := newBucketClient(t, server, models).startUntilOutput("waiting for another evalsh", "run")
		release()
		waitForFirst()
		waitForSecond()
		assertComplete(t, models)
	})

	t.Run("server killed in mid-run", func(t *testing.T) {
		models := startModels(t, func(number int) {
			if number == 10 {
				server.killProcess()
			}
		})
		client := newBucketClient(t, server, models)
		client.assertOutput(exitUnfinished, `"status":"unfinished"`, "run", "--json", "--max-outage", "1ms")
		newBucketClient(t, server, models).assertOutput(exitError, "cannot list", "run")
		server.startProcess(t)
		client.assertOutput(exitError, "contains no run", "verify")
		client.assertOutput(exitDone, "graded 20", "run")
		assertComplete(t, models)
	})

	t.Run("server restarted within max-outage", func(t *testing.T) {
		models := startModels(t, func(number int) {
			if number == 10 {
				server.killProcess()
			}
		})
		waitForExit := newBucketClient(t, server, models).startUntilOutput("retrying for up to 30m", "run")
		server.startProcess(t)
		waitForExit()
		assertComplete(t, models)
	})
}
