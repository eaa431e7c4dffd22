package testserver

import (
	"context"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"testing"
	"time"
)

// flinkVariable names the folder of Flink's jars. scripts/test sets it for the one target that needs it.
const flinkVariable = "WAYBILL_TEST_FLINK"

// A FlinkCluster is a JobManager and a TaskManager.
type FlinkCluster struct {
	Port      int
	ClassPath string
}

// Flink compiles a Java file, and starts a cluster that has its classes.
func Flink(t testing.TB, source string) FlinkCluster {
	t.Helper()
	jars, folder := os.Getenv(flinkVariable), t.TempDir()
	if jars == "" {
		t.Skip("this is for `scripts/test flink`")
	}
	must := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	rpcPort, err := freePort()
	must(err)
	c := FlinkCluster{ClassPath: filepath.Join(jars, "*") + string(os.PathListSeparator) + folder}
	c.Port, err = freePort()
	must(err)
	must(run(exec.CommandContext(t.Context(), "javac", "-proc:none", "-cp", c.ClassPath, "-d", folder, source)))

	config := fmt.Appendf(nil,
		"rest.port: %d\njobmanager.rpc.port: %d\ntaskmanager.cpu.cores: 1\ntaskmanager.numberOfTaskSlots: 8\nio.tmp.dirs: %s\n",
		c.Port, rpcPort, folder)
	for _, key := range []string{
		"jobmanager.rpc.address", "jobmanager.bind-host", "taskmanager.bind-host", "taskmanager.host", "rest.address",
		"rest.bind-address",
	} {
		config = fmt.Appendf(config, "%s: 127.0.0.1\n", key)
	}
	for _, key := range []string{
		"task.heap.size", "task.off-heap.size", "framework.heap.size", "framework.off-heap.size", "managed.size",
		"jvm-metaspace.size", "network.min", "network.max", "jvm-overhead.min", "jvm-overhead.max",
	} {
		config = fmt.Appendf(config, "taskmanager.memory.%s: 192m\n", key)
	}
	must(os.WriteFile(filepath.Join(folder, "config.yaml"), config, 0o600))
	for _, class := range []string{"entrypoint.StandaloneSessionClusterEntrypoint", "taskexecutor.TaskManagerRunner"} {
		cmd := exec.CommandContext(t.Context(), "java", "-cp", c.ClassPath, "org.apache.flink.runtime."+class, "-c", folder)
		dieWithParent(cmd, syscall.SIGKILL)
		must(cmd.Start())
		t.Cleanup(func() { _ = cmd.Wait() }) // it has been killed
	}
	must(c.await(t.Context()))
	return c
}

// URL returns that of the REST API.
func (c FlinkCluster) URL() string { return fmt.Sprint("http://127.0.0.1:", c.Port) }

func (c FlinkCluster) await(ctx context.Context) error {
	for deadline := time.Now().Add(2 * time.Minute); time.Now().Before(deadline); time.Sleep(200 * time.Millisecond) {
		request, _ := http.NewRequestWithContext(ctx, http.MethodGet, c.URL()+"/overview", nil)
		if response, err := http.DefaultClient.Do(request); err == nil && response.Body.Close() == nil &&
			response.StatusCode == http.StatusOK {
			return nil
		}
	}
	return fmt.Errorf("no cluster came up at %s", c.URL())
}
