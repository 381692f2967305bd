package cli

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
)

// writeFile replaces the file only once all is written. A device or pipe, such as /dev/stdout, is written in place.
func writeFile(path string, write func(io.Writer) error) error {
	if info, err := os.Stat(path); err == nil && !info.Mode().IsRegular() {
		return writeOpened(path, os.O_WRONLY, write)
	}
	target := path
	if resolved, err := filepath.EvalSymlinks(path); err == nil {
		target = resolved
	}
	temporary := filepath.Join(filepath.Dir(target), ".gpuwhy-"+rand.Text())
	err := writeOpened(temporary, os.O_WRONLY|os.O_CREATE|os.O_EXCL, write)
	if err == nil {
		err = os.Rename(temporary, target)
	}
	if err == nil {
		return nil
	}
	_ = os.Remove(temporary)
	if refusal, ok := errors.AsType[*fs.PathError](err); ok && refusal.Path == temporary {
		err = refusal.Err
	}
	return fmt.Errorf("cannot write %s: %w", path, err)
}

func writeOpened(path string, flags int, write func(io.Writer) error) error {
	file, err := os.OpenFile(path, flags, 0o666)
	if err != nil {
		return err
	}
	return errors.Join(write(file), file.Close())
}
