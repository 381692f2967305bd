package scan

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/gpuwhy/gpuwhy/internal/image"
)

type pathOfInput struct {
	path  string
	input int
}

// walker visits every file once, however many links lead to it.
type walker struct {
	*scanner
	files  map[fileID]*reach
	dirs   map[dirOfInput]bool
	pulled map[string]*reach
	links  []pathOfInput
}

type dirOfInput struct {
	id    fileID
	input int
}

func (s *scanner) walk(paths []string) {
	w := &walker{scanner: s, files: map[fileID]*reach{}, dirs: map[dirOfInput]bool{}, pulled: map[string]*reach{}}
	for input, path := range paths {
		s.pulse.At(path)
		if s.options.Images && strings.HasPrefix(path, image.RegistryPrefix) {
			w.pull(path, input)
			continue
		}
		switch info, err := os.Stat(path); {
		case err != nil && s.options.Images && image.LooksLikeReference(path):
			s.fail(path, suggestRegistry(path))
		case err != nil:
			s.fail(path, err)
		case !info.IsDir() && !info.Mode().IsRegular():
			s.fail(path, errors.New("a pipe or device, not a file: save it to a file first"))
		default:
			w.visit(pathOfInput{path, input}, info, true)
		}
	}
	// Links come last, so that a library is shown under its real name, which holds its version.
	for i := 0; i < len(w.links); i++ {
		if info, err := os.Stat(w.links[i].path); err == nil {
			w.visit(w.links[i], info, false)
		}
	}
}

func (w *walker) visit(at pathOfInput, info fs.FileInfo, named bool) {
	if w.ctx.Err() != nil || !info.IsDir() && (!info.Mode().IsRegular() || info.Size() == 0 && !named) {
		return
	}
	id, err := identify(at.path, info)
	switch {
	case err != nil:
		w.fail(at.path, err)
	case info.IsDir() && (!named || !w.options.Images || !image.IsLayout(at.path)):
		if dir := (dirOfInput{id, at.input}); !w.dirs[dir] && (named || !isKernelTree(at.path)) {
			w.dirs[dir] = true
			w.visitDir(at)
		}
	case w.files[id] != nil:
		w.credit(w.files[id], at.input)
	default:
		w.files[id] = &reach{inputs: []int{at.input}}
		file := place{path: at.path, inputs: w.files[id]}
		w.jobs.Go(func() error {
			if err := w.readFile(file, named); err != nil {
				w.fail(file.path, err)
			}
			return nil
		})
	}
}

func (w *walker) visitDir(dir pathOfInput) {
	w.pulse.At(dir.path)
	entries, err := os.ReadDir(dir.path)
	if err != nil {
		w.fail(dir.path, err)
	}
	for _, entry := range entries {
		at := pathOfInput{filepath.Join(dir.path, entry.Name()), dir.input}
		// Windows reports a junction as irregular.
		if entry.Type()&(fs.ModeSymlink|fs.ModeIrregular) != 0 {
			w.links = append(w.links, at)
		} else if info, err := entry.Info(); err == nil {
			w.visit(at, info, false)
		} else if !errors.Is(err, fs.ErrNotExist) {
			w.fail(at.path, err)
		}
	}
}

// credit counts a file for a further input that leads to it.
func (w *walker) credit(file *reach, input int) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if !slices.Contains(file.inputs, input) {
		file.inputs = append(file.inputs, input)
		w.result.Inputs[input].Examined += file.examined
		w.result.Inputs[input].WithKernels += file.withKernels
	}
}

// isKernelTree holds for folders whose files are devices in all but name: some block, and some never end.
func isKernelTree(path string) bool {
	resolved, _ := filepath.EvalSymlinks(path)
	return resolved == "/proc" || resolved == "/sys" || resolved == "/dev"
}
