package gpu_test

import (
	"fmt"
	"log"

	"github.com/gpuwhy/gpuwhy/gpu"
)

func must[T any](value T, err error) T {
	check(err)
	return value
}

func check(err error) {
	if err != nil {
		log.Panic(err)
	}
}

// addPTX is: extern "C" __global__ void add(float amount, float *values) { values[threadIdx.x] += amount; }
const addPTX = `.version 6.3
.target sm_50
.address_size 64
.entry add(.param .f32 amount, .param .u64 values) {
  .reg .f32 %amount, %value;
  .reg .u32 %i;
  .reg .u64 %at;
  ld.param.f32 %amount, [amount];
  ld.param.u64 %at, [values];
  mov.u32 %i, %tid.x;
  mad.wide.u32 %at, %i, 4, %at;
  ld.f32 %value, [%at];
  add.f32 %value, %value, %amount;
  st.f32 [%at], %value;
  ret;
}`

func Example() {
	device := must(gpu.Open(0))
	defer func() { check(device.Close()) }()

	add := must(must(device.Load([]byte(addPTX))).Kernel("add"))
	values := must(gpu.From(device, []float32{1, 2, 3}))
	check(add.Launch(gpu.Grid{Blocks: gpu.Dim{X: 1}, Threads: gpu.Dim{X: 3}}, gpu.Value[float32](10), values))
	fmt.Println(must(values.Values()))
	// Output: [11 12 13]
}

func ExampleDevice_SGEMM() {
	device := must(gpu.Open(0))
	defer func() { check(device.Close()) }()

	a := gpu.Matrix{Values: must(gpu.From(device, []float32{1, 2, 3, 4, 5, 6})), Rows: 2, Columns: 3}
	c := gpu.Matrix{Values: must(gpu.Alloc[float32](device, 4)), Rows: 2, Columns: 2}
	check(device.SGEMM(1, a, a.T(), 0, c))
	fmt.Println(must(c.Values.Values()))
	// Output: [14 32 32 77]
}

func ExampleDevice_Time() {
	device := must(gpu.Open(0))
	defer func() { check(device.Close()) }()

	host, onGPU := must(gpu.AllocPinned[byte](device, 16<<20)), must(gpu.Alloc[byte](device, 16<<20))
	took := must(device.Time(func() error { return onGPU.CopyFrom(host) }))
	fmt.Println("over 10 MB/s:", float64(host.Len())/took.Seconds() > 10e6)
	// Output: over 10 MB/s: true
}
