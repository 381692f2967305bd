package cli

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/gpuwhy/gpuwhy/fatbin"
	"github.com/gpuwhy/gpuwhy/internal/scan"
)

// writeFile replaces the file only once all is written. A device or pipe, such as /dev/stdout, is written in place.
func writeFile(path string, write func(io.Writer) error) error {
	if info, err := os.Stat(path); err == nil && (!info.Mode().IsRegular() || isOpenStream(path)) {
		return writeOpened(path, os.O_WRONLY|os.O_APPEND, write)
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

// isOpenStream holds for the names of this process's own streams, which may lead to a plain file.
func isOpenStream(path string) bool {
	return path == "/dev/stdout" || path == "/dev/stderr" || strings.HasPrefix(path, "/dev/fd/") || strings.HasPrefix(path, "/proc/self/fd/")
}

// holdsCode guards a library or package that became the output file because its name was left out.
func holdsCode(path string) bool {
	if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() {
		return false
	}
	file, err := os.Open(path)
	if err != nil {
		return false
	}
	defer file.Close()
	head, _ := io.ReadAll(io.LimitReader(file, fatbin.DetectSize))
	return scan.Reads(head)
}

func writeOpened(path string, flags int, write func(io.Writer) error) error {
	file, err := os.OpenFile(path, flags, 0o666)
	if err != nil {
		return err
	}
	return errors.Join(write(file), file.Close())
}
