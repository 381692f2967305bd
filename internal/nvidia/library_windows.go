package nvidia

import (
	"fmt"

	"golang.org/x/sys/windows"
)

// openDriver looks in System32 alone, so that scanning a folder never loads a DLL from it.
func openDriver() (uintptr, error) {
	library, err := windows.LoadLibraryEx("nvcuda.dll", 0, windows.LOAD_LIBRARY_SEARCH_SYSTEM32)
	if err != nil {
		return 0, fmt.Errorf("nvcuda.dll: %w", err)
	}
	return uintptr(library), nil
}

func lookup(library uintptr, name string) uintptr {
	address, _ := windows.GetProcAddress(windows.Handle(library), name)
	return address
}

func goString(text *byte) string { return windows.BytePtrToString(text) }
