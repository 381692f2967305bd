package nvidia

import (
	"runtime"
	"unsafe"
)

const (
	jitErrorLogBuffer     = 5
	jitErrorLogBufferSize = 6
	jitInputFatbinary     = 2
	logSize               = 16 << 10
)

// jitOptions asks for the error log and nothing else: every option that bears on the code is part
// of the cache's key, and would write an entry that no program looks up.
type jitOptions struct {
	keys   [2]int32
	values [2]uintptr
}

// CompilesInParallel says whether threads of one process can compile side by side.
// Without the library calls of CUDA 12 they queue behind one lock.
func (d Driver) CompilesInParallel() bool {
	return d.libraryLoadData.present && d.libraryGetModule.present && d.libraryUnload.present
}

// Compile has the driver compile an image into its cache, and runs none of it.
// Relocatable code goes through the linker, whose entries have a key of their own.
func (d Driver) Compile(context Context, image []byte, relocatable bool) (log string, err error) {
	runtime.LockOSThread() // the current context belongs to the thread
	defer runtime.UnlockOSThread()
	if err := call(d, d.ctxSetCurrent, func(f func(Context) Result) Result { return f(context) }); err != nil {
		return "", err
	}
	size := len(image)
	image = append(image, 0) // PTX is taken as a C string
	buffer, options := make([]byte, logSize), new(jitOptions)
	// The driver keeps these pointers from one call to the next.
	var pinner runtime.Pinner
	defer pinner.Unpin()
	pinner.Pin(&image[0])
	pinner.Pin(&buffer[0])
	pinner.Pin(options)
	options.keys = [2]int32{jitErrorLogBuffer, jitErrorLogBufferSize}
	options.values = [2]uintptr{uintptr(unsafe.Pointer(&buffer[0])), logSize}

	switch {
	case relocatable:
		err = d.compileForLink(&image[0], size, options)
	case d.CompilesInParallel():
		err = d.compileLibrary(&image[0], options)
	default:
		err = d.compileModule(&image[0], options)
	}
	return untilZero(buffer), err
}

func (d Driver) compileLibrary(image *byte, o *jitOptions) error {
	var library, module uintptr
	err := call(d, d.libraryLoadData, func(f func(*uintptr, *byte, *int32, *uintptr, uint32, *int32, *uintptr, uint32) Result) Result {
		return f(&library, image, &o.keys[0], &o.values[0], uint32(len(o.keys)), nil, nil, 0)
	})
	if err != nil {
		return err
	}
	defer d.release(d.libraryUnload, library)
	return call(d, d.libraryGetModule, func(f func(*uintptr, uintptr) Result) Result { return f(&module, library) })
}

func (d Driver) compileModule(image *byte, o *jitOptions) error {
	var module uintptr
	err := call(d, d.moduleLoadDataEx, func(f func(*uintptr, *byte, uint32, *int32, *uintptr) Result) Result {
		return f(&module, image, uint32(len(o.keys)), &o.keys[0], &o.values[0])
	})
	if err == nil {
		d.release(d.moduleUnload, module)
	}
	return err
}

func (d Driver) compileForLink(image *byte, size int, o *jitOptions) error {
	var link uintptr
	err := call(d, d.linkCreate, func(f func(uint32, *int32, *uintptr, *uintptr) Result) Result {
		return f(uint32(len(o.keys)), &o.keys[0], &o.values[0], &link)
	})
	if err != nil {
		return err
	}
	defer d.release(d.linkDestroy, link)
	return call(d, d.linkAddData, func(f func(uintptr, int32, *byte, uintptr, string, uint32, *int32, *uintptr) Result) Result {
		return f(link, jitInputFatbinary, image, uintptr(size), "module", 0, nil, nil)
	})
}

// release ignores a failure: the cache entry is written by then, and the worker's end frees everything.
func (d Driver) release(e entry[func(uintptr) Result], handle uintptr) {
	_ = call(d, e, func(f func(uintptr) Result) Result { return f(handle) })
}
