// Package wine_test runs the Windows build under Wine, with the fake driver as nvcuda.dll.
package wine_test

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	kit "github.com/gpuwhy/gpuwhy/internal/testkit"
)

func TestWindowsBuild(t *testing.T) {
	const compiler = "x86_64-w64-mingw32-gcc"
	wine, server, dir := kit.Tool(t, "wine"), kit.Tool(t, "wineserver"), t.TempDir()
	kit.Tool(t, compiler)
	prefix := []string{"WINEPREFIX=" + filepath.Join(dir, "prefix"), "WINEDEBUG=-all", "WINEDLLOVERRIDES=mscoree,mshtml,winedbg.exe="}
	t.Cleanup(func() {
		kit.Run(t, prefix, server, "--kill")
		kit.Run(t, prefix, server, "--wait")
	})
	kit.Succeed(t, prefix, wine, "wineboot", "--init")
	system := filepath.Join(dir, "prefix", "drive_c", "windows", "system32")
	kit.Succeed(t, nil, compiler, "-shared", "-o", filepath.Join(system, "bcryptprimitives.dll"), "testdata/prng.c", "-ladvapi32")
	program := kit.Build(t, filepath.Join(dir, "gpuwhy.exe"), "GOOS=windows", "GOARCH=amd64")
	kit.Check(t, os.CopyFS(filepath.Join(dir, "lib"), os.DirFS(kit.Path("testdata", "fixtures"))))

	step := func(setting, args string, status int, want ...string) {
		t.Helper()
		command := strings.Fields(strings.ReplaceAll(args, "DIR", "Z:"+strings.ReplaceAll(dir, "/", `\`)))
		result := kit.Run(t, slices.Concat(prefix, strings.Fields(setting)), append([]string{wine, program}, command...)...)
		output := strings.Join(strings.Fields(result.Stdout+result.Stderr), " ")
		if result.Status != status || slices.ContainsFunc(want, func(part string) bool { return !strings.Contains(output, part) }) {
			t.Errorf("%s: want status %d and %q, got %d:\n%s%s", args, status, want, result.Status, result.Stdout, result.Stderr)
		}
	}

	step("", `scan DIR\lib`, 0, "nvcuda.dll", `lib\windows.dll`, "Volta to Turing")
	kit.FakeDriver(t, compiler, filepath.Join(system, "nvcuda.dll"), "-static")
	step("", `scan DIR\lib\libincomplete.so`, 1, "Fake 90", "jit-incomplete")
	step("", `warm DIR\lib\libvolta.so DIR\lib\librdc.so`, 0, "The cache holds all 6", `AppData\Roaming\NVIDIA\ComputeCache`)
	step("", `warm DIR\lib\libvolta.so`, 0, "Nothing to compile")
	step("cuda_cache_maxsize=4G", "cache", 1, "setx CUDA_CACHE_MAXSIZE 4294967296")
	step("", `cache export DIR\warm.tar.zst`, 0, "Exported 6 entries")
	step("", "cache prune --all", 0, "Removed 6 entries")
	step("", `cache import DIR\warm.tar.zst`, 0, "Imported 6 entries")
	step("FAKE_GPUS=86 FAKE_FAULTS=shift=crash", `warm DIR\lib\libvolta.so --jobs 2`, 1, "Compiled 3 of 4", "crashed in cuLibraryGetModule")
	step("FAKE_FAULTS=cuInit=hang", `warm DIR\lib\libvolta.so --driver-timeout 3s`, 2, "did not return")
}
