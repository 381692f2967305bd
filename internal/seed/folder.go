package seed

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"time"

	"github.com/gofrs/flock"

	"github.com/gpuwhy/gpuwhy/internal/cache"
	"github.com/gpuwhy/gpuwhy/internal/phrase"
	"github.com/gpuwhy/gpuwhy/internal/report"
)

const prefix, lockName = "gpuwhy-cache-", "in-use"

// folder is locked for as long as its run lives.
type folder struct {
	path string
	lock *flock.Flock
}

func (f *folder) cache() string { return filepath.Join(f.path, "cache") }

func (f *folder) remove() {
	_ = f.lock.Close()
	_ = os.RemoveAll(f.path)
}

// newFolder passes over a temporary folder that is on a network, as on many clusters, or read-only, as in many containers.
func newFolder(ctx context.Context, bytes int64) (*folder, error) {
	places := []string{os.TempDir()}
	if runtime.GOOS != "windows" {
		places = slices.Compact(append(places, "/tmp", "/var/tmp", "/dev/shm"))
	}
	for _, place := range places {
		place, _ = filepath.Abs(place) // the program may change its folder
		sweep(place)
		path, err := os.MkdirTemp(place, prefix)
		if err != nil {
			continue
		}
		f := &folder{path, flock.New(filepath.Join(path, lockName))}
		if c := cache.Inspect(ctx, report.Cache{Path: f.cache()}); c.Unknown == "" && c.Storage != report.OnNetwork && (c.FreeBytes == nil || *c.FreeBytes > bytes) {
			if locked, _ := f.lock.TryLock(); locked {
				return f, nil
			}
		}
		f.remove()
	}
	return nil, fmt.Errorf("none of %s is local and writable, with %s free; set TMPDIR to a folder that is", phrase.List(places), phrase.Bytes(bytes))
}

// sweep removes the caches of runs that were killed. A young one may be about to be locked.
func sweep(place string) {
	const young = time.Minute
	entries, _ := os.ReadDir(place)
	for _, entry := range entries {
		if !entry.IsDir() || !strings.HasPrefix(entry.Name(), prefix) {
			continue
		}
		path := filepath.Join(place, entry.Name())
		if info, err := os.Lstat(filepath.Join(path, lockName)); err != nil || !info.Mode().IsRegular() || time.Since(info.ModTime()) < young {
			continue
		}
		f := &folder{path, flock.New(filepath.Join(path, lockName), flock.SetFlag(os.O_RDONLY))}
		if locked, _ := f.lock.TryLock(); locked {
			f.remove()
		}
	}
}
