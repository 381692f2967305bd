package cli_test

import (
	"errors"
	"flag"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"regexp"
	"runtime"
	"strconv"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	kit "github.com/gpuwhy/gpuwhy/internal/testkit"
)

var update = flag.Bool("update", false, "rewrite the transcripts in testdata/script")

// fakeDrivers builds the fake driver's variants, each in a folder to put on the library path.
func fakeDrivers(t *testing.T) string {
	t.Helper()
	if runtime.GOOS != "linux" {
		t.Skip("the fake driver is loaded through LD_LIBRARY_PATH")
	}
	dir := t.TempDir()
	for name, flag := range map[string]string{"modern": "-DMODERN", "legacy": "-DLEGACY", "bare": "-DBARE"} {
		kit.FakeDriver(t, "cc", filepath.Join(dir, name, "libcuda.so.1"), flag)
	}
	return dir
}

func TestScanTranscripts(t *testing.T) { runScripts(t, "scan", "") }

func TestDriverTranscripts(t *testing.T) { runScripts(t, "driver", fakeDrivers(t)) }

// says is the command stdout, but blind to where lines are wrapped, which depends on the length of paths.
func says(ts *testscript.TestScript, negated bool, args []string) {
	if regexp.MustCompile(args[0]).MatchString(strings.Join(strings.Fields(ts.ReadFile("stdout")), " ")) == negated {
		ts.Fatalf("a match for %q is %v", args[0], negated)
	}
}

// runScripts gives each script the fixtures in its folder, and the command "gpuwhy STATUS ARGS...".
func runScripts(t *testing.T, kind, drivers string) {
	t.Helper()
	if runtime.GOOS == "windows" {
		t.Skip("the transcripts hold Unix paths and commands")
	}
	binary := kit.Binary(t)
	testscript.Run(t, testscript.Params{
		Files: kit.Must(filepath.Glob("testdata/script/" + kind + "_*.txtar"))(t), UpdateScripts: *update,
		Setup: func(env *testscript.Env) error {
			env.Setenv("HOME", env.WorkDir)
			env.Setenv("DRIVERS", drivers)
			env.Setenv("LD_LIBRARY_PATH", filepath.Join(drivers, "modern"))
			env.Setenv("CUDA_CACHE_PATH", filepath.Join(env.WorkDir, "cache"))
			env.Setenv("FAKE_JOURNAL", filepath.Join(env.WorkDir, "journal"))
			kit.Write(t, filepath.Join(env.WorkDir, "libstencil.so"), kit.Must(os.ReadFile(kit.Path("testdata", "sample", "libstencil.so")))(t))
			return os.CopyFS(env.WorkDir, os.DirFS(kit.Path("testdata", "fixtures")))
		},
		Cmds: map[string]func(*testscript.TestScript, bool, []string){"says": says, "gpuwhy": func(ts *testscript.TestScript, _ bool, args []string) {
			status := 0
			if err := ts.Exec(binary, args[1:]...); err != nil {
				exit, ended := errors.AsType[*exec.ExitError](err)
				if !ended {
					ts.Fatalf("%v", err)
				}
				status = exit.ExitCode()
			}
			if strconv.Itoa(status) != args[0] {
				ts.Fatalf("gpuwhy %s gave status %d, not %s", strings.Join(args[1:], " "), status, args[0])
			}
		}},
	})
}

// TestMain catches an interrupt that the shell has had it ignore, as in a background job, or the programs under test would ignore theirs too.
func TestMain(m *testing.M) {
	if signal.Ignored(os.Interrupt) {
		signal.Notify(make(chan os.Signal, 1), os.Interrupt)
	}
	// Linking takes a second or two, so the tests share one binary. If this fails, each builds its own and says why.
	if dir, err := os.MkdirTemp("", "gpuwhy-"); err == nil && os.Getenv("GPUWHY_BINARY") == "" {
		defer os.RemoveAll(dir)
		build := exec.Command("go", "build", "-C", kit.Path(), "-o", dir, "./cmd/gpuwhy")
		if build.Env = append(os.Environ(), "CGO_ENABLED=0"); build.Run() == nil && runtime.GOOS != "windows" {
			_ = os.Setenv("GPUWHY_BINARY", filepath.Join(dir, "gpuwhy"))
		}
	}
	m.Run()
}
