package scan

import (
	"archive/tar"
	"bufio"
	"fmt"
	"io"
	"path"
	"slices"
	"strings"

	"github.com/gpuwhy/gpuwhy/fatbin"
	"github.com/gpuwhy/gpuwhy/internal/image"
	"github.com/gpuwhy/gpuwhy/internal/report"
)

func (s *scanner) imageOptions() image.Options {
	return image.Options{Platform: s.options.Platform, NewUnpacker: func(stored int64) image.Unpacker {
		return unpacker{s, s.options.limits.budgetFor(stored)}
	}}
}

// unpacker reads an image's layers and files as those of any archive, and under the same limits.
type unpacker struct {
	s      *scanner
	budget *budget
}

func (u unpacker) Decompress(r io.Reader) (io.ReadCloser, error) {
	const readSize = 256 << 10
	buffered := bufio.NewReaderSize(&watchedReader{s: u.s, r: r}, readSize)
	head, _ := buffered.Peek(fatbin.DetectSize) // the next read meets any error again
	l := detectLayer(head)
	if l == nil || l.decompress == nil {
		return io.NopCloser(buffered), nil
	}
	unpacked, err := l.decompress(buffered)
	return struct {
		io.Reader
		io.Closer
	}{&watchedReader{s: u.s, r: unpacked, budget: u.budget}, unpacked}, err
}

// Examine opens no archives but Java's. Nothing loads code from the others, such as the packages that an installer has left behind.
func (u unpacker) Examine(header *tar.Header, body io.Reader) (code *image.Code, err error) {
	if isSparse(header) {
		body = &watchedReader{s: u.s, r: body, budget: u.budget}
	}
	err = withHead(body, func(head []byte, whole io.Reader) error {
		isJar := isZip(head) && slices.Contains([]string{".jar", ".war"}, path.Ext(header.Name))
		if _, isCode := fatbin.Detect(head); !isJar && (!isCode || detectLayer(head) != nil) {
			return nil
		}
		if isDriverLibrary(path.Base(header.Name)) {
			code = &image.Code{Examined: 1}
			return nil
		}
		alone := &scanner{ctx: u.s.ctx, options: u.s.options, pulse: u.s.pulse, result: Result{OnDisk: map[string]string{}}}
		at := place{inputs: &reach{}, depth: 2, budget: u.budget}
		err := alone.readMember(at, whole)
		code = &image.Code{Examined: at.inputs.examined, Files: alone.result.Files, Unreadable: alone.result.Unreadable, OnDisk: alone.result.OnDisk}
		return err
	})
	return code, err
}

// isDriverLibrary holds for the parts of cuda-compat. Their kernels are the driver's own, and no program's.
func isDriverLibrary(name string) bool {
	return strings.HasPrefix(name, "libcuda.so") || strings.HasPrefix(name, "libcudadebugger.so") || strings.HasPrefix(name, "libnvidia-")
}

// recordImages gives the files the paths that they have ended up with.
func (s *scanner) recordImages(at place, images []image.Image) {
	for _, im := range images {
		var unreadable []report.Unreadable
		for _, binary := range im.Binaries {
			member := place{path: im.Path + report.MemberSeparator + binary.Path, inputs: at.inputs, archive: at.path}
			for _, file := range binary.Files {
				inner := member
				inner.path, file.Owner = member.path+file.Path, binary.Owner
				s.record(inner, &file, binary.OnDisk[file.Path])
			}
			for range binary.Examined - len(binary.Files) {
				s.record(member, nil, "")
			}
			for _, failure := range binary.Unreadable {
				failure.Path = member.path + failure.Path
				unreadable = append(unreadable, failure)
			}
		}
		s.mu.Lock()
		s.result.Images, s.result.Unreadable = append(s.result.Images, im.Image), append(s.result.Unreadable, unreadable...)
		s.mu.Unlock()
	}
}

func (w *walker) pull(reference string, input int) {
	if w.pulled[reference] != nil {
		w.credit(w.pulled[reference], input)
		return
	}
	at := place{path: reference, inputs: &reach{inputs: []int{input}}}
	w.pulled[reference] = at.inputs
	w.pulse.At(reference)
	w.jobs.Go(func() error {
		images, err := image.Pull(w.ctx, reference, w.imageOptions())
		if w.recordImages(at, images); err != nil {
			w.fail(reference, err)
		}
		return nil
	})
}

// suggestRegistry leaves it to the user to ask for the network.
func suggestRegistry(name string) error {
	return fmt.Errorf("no such file or directory. To read the image of that name from its registry, give %s%s", image.RegistryPrefix, name)
}
