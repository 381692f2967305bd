package gpu_test

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	kit "github.com/gpuwhy/gpuwhy/internal/testkit"
)

// BenchmarkCacheFrom starts cuBLAS 9.2 eight times at once, as a user with a read-only home. It needs root, to become that user, and GPUWHY_CUDA92.
func BenchmarkCacheFrom(b *testing.B) {
	r := newRig(b)
	library := r.old("cublas")
	if os.Geteuid() != 0 {
		b.Skip("needs root")
	}
	open := kit.Must(os.MkdirTemp("", "open-"))(b) //nolint:usetesting // another user must get into it
	defer os.RemoveAll(open)
	export, gpuwhy, program, warm := filepath.Join(open, "warm.tar.zst"), filepath.Join(open, "gpuwhy"), filepath.Join(open, "start"), filepath.Join(open, "warm")
	r.ask("warm", library)
	r.ask("cache", "export", export, library)
	for _, command := range [][]string{
		{"cp", r.gpuwhy, gpuwhy}, {"cp", r.build("start.c", "-cudart", "none", "-ldl"), program}, {"cp", "-r", r.cacheDir, warm}, {"chown", "-R", "65534", warm}, {"chmod", "755", open},
	} {
		kit.Succeed(b, nil, command...)
	}
	// With the compiler banned, only a hit lets it start.
	slowest := func(jobs int, says string, before ...string) float64 {
		seconds := make([]float64, jobs)
		var all sync.WaitGroup
		for i := range seconds {
			all.Go(func() {
				asUser := []string{"setpriv", "--reuid=65534", "--regid=65534", "--clear-groups", "env", "-C", open, "HOME=" + open, "CUDA_DISABLE_PTX_JIT=1"}
				result := kit.Run(b, nil, slices.Concat(asUser, before, []string{program, "cublas", library})...)
				if seconds[i] = result.Took.Seconds(); result.Status != 0 || !strings.Contains(result.Stderr, says) {
					b.Errorf("status %d: %s", result.Status, result.Stderr)
				}
			})
		}
		all.Wait()
		return slices.Max(seconds)
	}
	var one, eight, plain []float64
	seeded := []string{gpuwhy, "run", "--cache-from", export}
	for b.Loop() {
		one, eight, plain = append(one, slowest(1, "Seeded", seeded...)), append(eight, slowest(8, "Seeded", seeded...)), append(plain, slowest(8, "", "CUDA_CACHE_PATH="+warm))
	}
	b.Logf("one %.2f, eight %.2f, eight on a warm cache without gpuwhy %.2f", one, eight, plain)
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(median(one), "one-s")
	b.ReportMetric(median(eight), "eight-s")
	b.ReportMetric(median(plain), "eight-plain-s")
}
