// Package nvidia holds the raw calls into NVIDIA's libraries. Only workers may use it, as any call can hang or crash.
package nvidia

import (
	"bytes"
	"fmt"

	"github.com/ebitengine/purego"
)

// Result is a CUresult.
type Result int32

// The results that gpuwhy acts on.
const (
	Success     Result = 0
	OutOfMemory Result = 2
	StubLibrary Result = 34
)

// Error is a driver call that failed.
type Error struct {
	Call   string
	Result Result
	Name   string // such as CUDA_ERROR_INVALID_PTX; empty if the driver cannot say
}

func (e *Error) Error() string {
	if e.Name == "" {
		return fmt.Sprintf("%s failed with error %d", e.Call, e.Result)
	}
	return fmt.Sprintf("%s failed with %s (%d)", e.Call, e.Name, e.Result)
}

// entry is a function that the driver may lack.
type entry[F any] struct {
	name    string
	fn      F
	present bool
}

func (e *entry[F]) bind(library uintptr, name string) {
	e.name = name
	if address := lookup(library, name); address != 0 {
		purego.RegisterFunc(&e.fn, address)
		e.present = true
	}
}

type functions struct {
	getErrorName     entry[func(Result, **byte) Result]
	init             entry[func(uint32) Result]
	driverGetVersion entry[func(*int32) Result]
	deviceGetCount   entry[func(*int32) Result]
	deviceGet        entry[func(*int32, int32) Result]
	deviceGetName    entry[func(*byte, int32, int32) Result]
	deviceAttribute  entry[func(*int32, int32, int32) Result]
	primaryCtxRetain entry[func(*Context, int32) Result]
	ctxSetCurrent    entry[func(Context) Result]
	libraryLoadData  entry[func(*uintptr, *byte, *int32, *uintptr, uint32, *int32, *uintptr, uint32) Result]
	libraryGetModule entry[func(*uintptr, uintptr) Result]
	libraryUnload    entry[func(uintptr) Result]
	moduleLoadDataEx entry[func(*uintptr, *byte, uint32, *int32, *uintptr) Result]
	moduleUnload     entry[func(uintptr) Result]
	linkCreate       entry[func(uint32, *int32, *uintptr, *uintptr) Result]
	linkAddData      entry[func(uintptr, int32, *byte, uintptr, string, uint32, *int32, *uintptr) Result]
	linkDestroy      entry[func(uintptr) Result]
}

// Driver is the loaded CUDA driver library.
type Driver struct {
	*functions
	announce func(call string)
}

// Load opens the driver as a CUDA program would.
func Load() (Driver, error) {
	library, err := openDriver()
	if err != nil {
		return Driver{}, err
	}
	f := &functions{}
	f.getErrorName.bind(library, "cuGetErrorName")
	f.init.bind(library, "cuInit")
	f.driverGetVersion.bind(library, "cuDriverGetVersion")
	f.deviceGetCount.bind(library, "cuDeviceGetCount")
	f.deviceGet.bind(library, "cuDeviceGet")
	f.deviceGetName.bind(library, "cuDeviceGetName")
	f.deviceAttribute.bind(library, "cuDeviceGetAttribute")
	f.primaryCtxRetain.bind(library, "cuDevicePrimaryCtxRetain")
	f.ctxSetCurrent.bind(library, "cuCtxSetCurrent")
	f.libraryLoadData.bind(library, "cuLibraryLoadData")
	f.libraryGetModule.bind(library, "cuLibraryGetModule")
	f.libraryUnload.bind(library, "cuLibraryUnload")
	f.moduleLoadDataEx.bind(library, "cuModuleLoadDataEx")
	f.moduleUnload.bind(library, "cuModuleUnload")
	f.linkCreate.bind(library, "cuLinkCreate_v2")
	f.linkAddData.bind(library, "cuLinkAddData_v2")
	f.linkDestroy.bind(library, "cuLinkDestroy")
	return Driver{f, func(string) {}}, nil
}

// Announcing returns the same driver, but one that names each call before it makes it.
func (d Driver) Announcing(announce func(call string)) Driver {
	d.announce = announce
	return d
}

func call[F any](d Driver, e entry[F], invoke func(F) Result) error {
	if !e.present {
		return fmt.Errorf("this driver has no %s", e.name)
	}
	d.announce(e.name)
	result := invoke(e.fn)
	if result == Success {
		return nil
	}
	failure := &Error{Call: e.name, Result: result}
	var name *byte
	if d.getErrorName.present && d.getErrorName.fn(result, &name) == Success {
		failure.Name = goString(name)
	}
	return failure
}

func untilZero(buffer []byte) string {
	text, _, _ := bytes.Cut(buffer, []byte{0})
	return string(text)
}
