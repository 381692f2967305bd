package cache

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/gpuwhy/gpuwhy/internal/report"
)

// Prune removes the entries that are picked, and nothing that is not the driver's.
func Prune(state State, picked func(Entry) bool, dryRun bool) (report.Pruning, error) {
	pruning := report.Pruning{DryRun: dryRun}
	if len(state.Entries) == 0 {
		return pruning, nil
	}
	var err error
	// Without an index, a folder of files with such names and an unknown layout may be anybody's.
	_, noIndex := os.Lstat(filepath.Join(state.Path, indexName))
	for _, entry := range state.Entries {
		if !picked(entry) || !entry.Recognised() && noIndex != nil {
			pruning.Kept.Add(entry.Size)
			continue
		}
		if !dryRun {
			file := filepath.Join(state.Path, entry.Name)
			if err = os.Remove(file); err != nil && !errors.Is(err, fs.ErrNotExist) {
				break
			}
			err = nil
			_ = os.Remove(filepath.Dir(file)) // only an empty folder goes
			_ = os.Remove(filepath.Dir(filepath.Dir(file)))
		}
		pruning.Removed.Add(entry.Size)
	}
	if !dryRun {
		err = errors.Join(err, MendIndex(state.Path))
	}
	return pruning, err
}
