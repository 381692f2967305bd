package image

import (
	"context"
	"fmt"
	"io"
	"os"
	"path/filepath"
)

// folder is an OCI layout on disk.
type folder string

func (f folder) has(p part) bool {
	info, err := os.Stat(filepath.Join(string(f), p.name))
	return err == nil && info.Mode().IsRegular() && filepath.IsLocal(p.name)
}

func (f folder) open(p part) (io.ReadCloser, error) {
	if !f.has(p) {
		return nil, missing(p)
	}
	return os.Open(filepath.Join(string(f), p.name))
}

func missing(p part) error { return fmt.Errorf("%s is missing: save or copy the image again", p.name) }

// IsLayout says whether a folder is an OCI layout.
func IsLayout(dir string) bool {
	return folder(dir).has(part{name: layoutMarker}) && folder(dir).has(part{name: layoutIndex})
}

// ReadLayout reads the images in an OCI layout.
func ReadLayout(ctx context.Context, dir string, options Options) ([]Image, error) {
	r := newReading(ctx, filepath.Clean(dir), options)
	r.source = folder(dir)
	offers, err := r.localOffers()
	if err != nil {
		return nil, err
	}
	return r.images(offers)
}
