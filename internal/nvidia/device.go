package nvidia

// Device is what the driver says of a GPU.
type Device struct {
	Name         string
	Major, Minor int
}

// Context is a CUcontext.
type Context uintptr

const (
	attributeMajor = 75
	attributeMinor = 76
)

// Init must come before every call but Version.
func (d Driver) Init() error {
	return call(d, d.init, func(f func(uint32) Result) Result { return f(0) })
}

// Version gives the newest CUDA version that the driver offers.
func (d Driver) Version() (major, minor int, err error) {
	version, err := d.number(d.driverGetVersion)
	return version / 1000, version % 1000 / 10, err
}

// DeviceCount gives the number of visible GPUs.
func (d Driver) DeviceCount() (int, error) { return d.number(d.deviceGetCount) }

func (d Driver) number(e entry[func(*int32) Result]) (int, error) {
	var n int32
	err := call(d, e, func(f func(*int32) Result) Result { return f(&n) })
	return int(n), err
}

func (d Driver) handle(ordinal int) (handle int32, err error) {
	err = call(d, d.deviceGet, func(f func(*int32, int32) Result) Result { return f(&handle, int32(ordinal)) })
	return handle, err
}

func (d Driver) attribute(handle, attribute int32) (int, error) {
	var value int32
	err := call(d, d.deviceAttribute, func(f func(*int32, int32, int32) Result) Result { return f(&value, attribute, handle) })
	return int(value), err
}

// Device describes one GPU.
func (d Driver) Device(ordinal int) (device Device, err error) {
	handle, err := d.handle(ordinal)
	if err != nil {
		return device, err
	}
	name := make([]byte, 256)
	err = call(d, d.deviceGetName, func(f func(*byte, int32, int32) Result) Result { return f(&name[0], int32(len(name)), handle) })
	if err != nil {
		return device, err
	}
	device.Name = untilZero(name)
	if device.Major, err = d.attribute(handle, attributeMajor); err != nil {
		return device, err
	}
	device.Minor, err = d.attribute(handle, attributeMinor)
	return device, err
}

// PrimaryContext makes or shares the GPU's context. It lives until the process ends.
func (d Driver) PrimaryContext(ordinal int) (context Context, err error) {
	handle, err := d.handle(ordinal)
	if err != nil {
		return 0, err
	}
	err = call(d, d.primaryCtxRetain, func(f func(*Context, int32) Result) Result { return f(&context, handle) })
	return context, err
}
