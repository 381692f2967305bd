//go:build unix

package nvidia

import (
	"github.com/ebitengine/purego"
	"golang.org/x/sys/unix"
)

func openDriver() (uintptr, error) {
	return purego.Dlopen("libcuda.so.1", purego.RTLD_NOW|purego.RTLD_LOCAL)
}

func lookup(library uintptr, name string) uintptr {
	address, _ := purego.Dlsym(library, name)
	return address
}

func goString(text *byte) string { return unix.BytePtrToString(text) }
