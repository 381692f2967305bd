package cli

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"time"

	"github.com/gpuwhy/gpuwhy/internal/render"
	"github.com/gpuwhy/gpuwhy/internal/report"
	"github.com/gpuwhy/gpuwhy/internal/store"
)

// checkTextfile runs before the work. The suffix also spares an input that took the place of a name that was left out.
func (o *outputFlags) checkTextfile() error {
	switch {
	case o.textfile == "":
	case filepath.Ext(o.textfile) != ".prom":
		return fmt.Errorf("--textfile takes a name that ends in .prom, as node_exporter reads no other, and not %s", o.textfile)
	case isFolder(o.textfile):
		return fmt.Errorf("--textfile takes the name of a file, and %s is a folder", o.textfile)
	case filepath.Clean(o.textfile) == filepath.Clean(o.save):
		return errors.New("--save and --textfile write different things, so give each a file of its own")
	}
	return nil
}

func writeMetrics(w io.Writer, r report.Report, from audience) error {
	if from.saved {
		return render.Prometheus(w, r, time.Time{}) // showing an old report must not make it fresh
	}
	return render.Prometheus(w, r, time.Now())
}

// writeTextfile opens a new file to all, whatever the umask, as node_exporter runs as another user. An old one keeps its mode.
func (a *app) writeTextfile(r report.Report, from audience) error {
	_, absent := os.Stat(a.output.textfile)
	return store.WriteFile(a.output.textfile, func(w io.Writer) error {
		if file, isFile := w.(*os.File); isFile && absent != nil {
			_ = file.Chmod(0o644) // some file systems have no modes
		}
		return writeMetrics(w, r, from)
	})
}
