package cache

import (
	"errors"
	"io/fs"
	"os"
	"path"

	"github.com/gpuwhy/gpuwhy/internal/report"
)

// indexName is the driver's list of entries and their sizes, by which it evicts.
const indexName = "index"

// Prune removes the entries that are picked, and nothing that is not the driver's.
func Prune(state State, picked func(Entry) bool, dryRun bool) (report.Pruning, error) {
	pruning := report.Pruning{DryRun: dryRun}
	if len(state.Entries) == 0 {
		return pruning, nil
	}
	root, err := os.OpenRoot(state.Path)
	if err != nil {
		return pruning, err
	}
	defer root.Close()
	// Without an index, a folder of files with such names and an unknown layout may be anybody's.
	_, noIndex := root.Lstat(indexName)
	for _, entry := range state.Entries {
		if !picked(entry) || !entry.Recognised() && noIndex != nil {
			pruning.Kept.Add(entry.Size)
			continue
		}
		if !dryRun {
			if err = root.Remove(entry.Name); err != nil && !errors.Is(err, fs.ErrNotExist) {
				break
			}
			err = nil
			_ = root.Remove(path.Dir(entry.Name)) // only an empty folder goes
			_ = root.Remove(path.Dir(path.Dir(entry.Name)))
		}
		pruning.Removed.Add(entry.Size)
	}
	if !dryRun && pruning.Removed.Entries > 0 {
		err = errors.Join(err, dropIndex(root))
	}
	return pruning, err
}

// dropIndex has the driver count the entries anew at its next start.
func dropIndex(root *os.Root) error {
	if err := root.Remove(indexName); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}
