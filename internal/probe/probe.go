// Package probe talks to the NVIDIA driver, always through a worker and under a deadline.
package probe

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/gpuwhy/gpuwhy/internal/compat"
	"github.com/gpuwhy/gpuwhy/internal/host"
	"github.com/gpuwhy/gpuwhy/internal/report"
	"github.com/gpuwhy/gpuwhy/internal/worker"
)

// Driver is one worker and the driver that it loads.
type Driver struct {
	*worker.Process
	patience time.Duration
}

// Start runs a worker with these NAME=VALUE settings. Patience is the deadline for every step but compiling.
func Start(patience time.Duration, settings ...string) (*Driver, error) {
	process, err := worker.Start(settings...)
	if err != nil {
		return nil, err
	}
	return &Driver{process, patience}, nil
}

// Machine is what the driver says of this machine.
type Machine struct {
	Driver report.Driver
	GPUs   []report.GPU // one for each compute capability
	// Parallel means that threads of one worker can compile side by side.
	Parallel bool
}

// Machine lists the GPUs. With devices, it lists those alone.
func (d *Driver) Machine(ctx context.Context, devices []int) (Machine, error) {
	list, err := worker.Call(ctx, d.Process, d.patience, listStep, struct{}{})
	if err != nil {
		return Machine{}, err
	}
	if len(list.Devices) == 0 {
		return Machine{}, errors.New("the driver sees no GPU")
	}
	for _, ordinal := range devices {
		if ordinal < 0 || ordinal >= len(list.Devices) {
			return Machine{}, fmt.Errorf("there is no device %d: the driver numbers this machine's GPUs from 0 to %d", ordinal, len(list.Devices)-1)
		}
	}
	machine := Machine{
		Driver:   report.Driver{Release: host.DriverRelease(), CUDA: list.CUDA.String(), Source: report.FromDriver},
		Parallel: list.Parallel,
	}
	for ordinal, device := range list.Devices {
		if len(devices) > 0 && !slices.Contains(devices, ordinal) {
			continue
		}
		arch := compat.Arch(device.Major*10 + device.Minor).String()
		kind := slices.IndexFunc(machine.GPUs, func(g report.GPU) bool { return g.Arch == arch })
		if kind < 0 {
			kind = len(machine.GPUs)
			machine.GPUs = append(machine.GPUs, report.GPU{Arch: arch, Name: strings.TrimPrefix(device.Name, "NVIDIA "), Source: report.FromDriver})
		}
		machine.GPUs[kind].Devices = append(machine.GPUs[kind].Devices, ordinal)
	}
	return machine, nil
}

// Open makes a context on the first of these GPUs that gives one, as some may be full or taken, and returns its number.
func (d *Driver) Open(ctx context.Context, devices []int) (device int, err error) {
	for _, device = range devices {
		if _, err = worker.Call(ctx, d.Process, d.patience, openStep, device); err == nil || !d.Alive() {
			break
		}
	}
	return device, err
}

// Compile has the driver compile one module into its cache.
func (d *Driver) Compile(ctx context.Context, job Job, deadline time.Duration) (Compilation, error) {
	return worker.Call(ctx, d.Process, deadline, compileStep, job)
}
