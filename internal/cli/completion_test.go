package cli_test

import (
	"encoding/json"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/gpuwhy/gpuwhy/internal/report"
	kit "github.com/gpuwhy/gpuwhy/internal/testkit"
)

// The real shells are tried in test/release.
func TestCompletions(t *testing.T) {
	gpuwhy, state := kit.Binary(t), t.TempDir()
	kit.Write(t, filepath.Join(state, "baselines", "before-upgrade.json"), kit.Saved(t, "bench-1.json"))
	offered := func(line string) (words []string) {
		output := kit.Succeed(t, []string{"GPUWHY_STATE_DIR=" + state}, append([]string{gpuwhy, "__completeNoDesc"}, strings.Split(line, " ")...)...).Stdout
		return strings.Fields(strings.NewReplacer(":0", "PATHS", ":4", "").Replace(output))
	}
	for line, want := range map[string]string{
		"sc": "scan PATHS", "./": "PATHS", "scan ": "PATHS", "cache ./": "PATHS", "scan --save ": "PATHS", "query ": "", "scan --gpu ": "",
		"--format j": "json", "cache export --fail-on ": "warning error never", "scan --require ": "native runs",
		"profile --profiler ": "ncu nvprof PATHS", "profile --metrics ": "all", "scan --ignore jit-st": "jit-startup",
		"help jit-st": "jit-startup", "help fi": "fix findings", "help cache ": "export import prune", "help jit-startup ": "",
		"bench ": "start launch copy multiply sgemm conv lenet", "bench launch conv-": "conv-single conv-half", "bench -- python ": "PATHS", "bench -- ./": "PATHS",
		"compare ": "last previous before-upgrade PATHS", "bench --baseline b": "before-upgrade PATHS", "completion z": "zsh",
	} {
		if got := strings.Join(offered(line), " "); got != want {
			t.Errorf("after %q: got %q, want %q", line, got, want)
		}
	}
	formats := offered("--format ")
	for _, format := range formats {
		kit.Succeed(t, nil, gpuwhy, "scan", kit.Path("testdata", "fixtures", "libwide.so"), "--gpu", "9.0", "--format", format)
	}
	if refusal := kit.Run(t, nil, gpuwhy, "--format", "none").Stderr; strings.Count(refusal, ",") != len(formats)-1 {
		t.Errorf("%v are offered, but %s", formats, refusal)
	}
	if result := kit.Run(t, nil, gpuwhy, "completion", "tcsh"); result.Status != 2 || result.Stdout != "" {
		t.Errorf("an unknown shell gave %+v", result)
	}
}

func TestVersion(t *testing.T) {
	gpuwhy := kit.Binary(t)
	var got struct {
		Version, Go, OS string
		ReportSchema    int `json:"report_schema"`
	}
	kit.Check(t, json.Unmarshal([]byte(kit.Succeed(t, nil, gpuwhy, "--version", "--json").Stdout), &got))
	if got.Version == "" || !strings.HasPrefix(got.Go, "go1.") || got.OS != runtime.GOOS || got.ReportSchema != report.Schema {
		t.Errorf("got %+v", got)
	}
	if line := kit.Succeed(t, nil, gpuwhy, "version").Stdout; !strings.HasPrefix(line, "gpuwhy "+got.Version+" (") {
		t.Errorf("got %q", line)
	}
	if result := kit.Run(t, nil, gpuwhy, "version", "--format", "html"); result.Status != 2 || !strings.Contains(result.Stderr, "--json") {
		t.Errorf("got %+v", result)
	}
}
