package report

import (
	"cmp"
	"slices"
	"strings"
)

// Bench is one run of gpuwhy bench.
type Bench struct {
	// Command is the user's own, if that is what was timed, and Software what it would load.
	Command  []string `json:"command,omitempty"`
	Software []Target `json:"software,omitempty"`
	// Arguments are those that said what to time.
	Arguments    []string      `json:"arguments,omitempty"`
	Measurements []Measurement `json:"measurements"`
	Loads        []Load        `json:"loads,omitempty"`
	// Claimed is the user's own timing of the one SGEMM that was measured.
	Claimed float64 `json:"claimed_seconds,omitempty"`
	// Stopped says why the run is not whole.
	Stopped string `json:"stopped,omitempty"`
	// KeptAs is the name by which compare finds it.
	KeptAs string `json:"kept_as,omitempty"`
}

// The benchmarks that other code knows by name.
const (
	BenchCommand      = "command"
	BenchStartDriver  = "start-driver"
	BenchStartContext = "start-context"
	BenchStartBLAS    = "start-cublas"
	BenchStartDNN     = "start-cudnn"
	BenchLaunch       = "launch"
	BenchLaunchWait   = "launch-and-wait"
	BenchPinnedUp     = "copy-pinned-to-gpu"
	BenchPinnedDown   = "copy-pinned-from-gpu"
	BenchPageableUp   = "copy-pageable-to-gpu"
	BenchPageableDown = "copy-pageable-from-gpu"
	BenchCopyOnGPU    = "copy-on-gpu"
	BenchCopyBetween  = "copy-between-gpus"
	BenchMultiply     = "multiply"
	BenchSGEMMSmall   = "sgemm-small"
	BenchSGEMM        = "sgemm"
	BenchSGEMMLarge   = "sgemm-large"
	BenchConvSingle   = "conv-single"
	BenchConvHalf     = "conv-half"
	BenchLeNet        = "lenet"
	benchStepPrefix   = "bench-"
)

// BenchStep names the probe that is recorded if a benchmark goes wrong.
func BenchStep(name string) Step { return Step(benchStepPrefix + name) }

// Benchmark undoes BenchStep.
func (s Step) Benchmark() (name string, is bool) {
	return strings.CutPrefix(string(s), benchStepPrefix)
}

// Bound is what limits a benchmark's speed. It says how steady that is, and what can be to blame.
type Bound string

// The bounds.
const (
	BoundByGPU   Bound = "gpu"
	BoundByLink  Bound = "link"
	BoundByHost  Bound = "host"
	BoundByStart Bound = "start"
	// BoundUnknown is for a user's command.
	BoundUnknown Bound = "unknown"
)

// Measurement is one operation, timed again and again.
type Measurement struct {
	Name string `json:"name"`
	// Size tells apart the ones that cannot be compared.
	Size string `json:"size,omitempty"`
	// PartOf names the measurement of which this is one step.
	PartOf string `json:"part_of,omitempty"`
	Device *int   `json:"device,omitempty"`
	Bound  Bound  `json:"bound,omitempty"`
	// Library is the path of the cuBLAS or cuDNN that did it, and Version what that says of itself.
	Library string `json:"library,omitempty"`
	Version string `json:"version,omitempty"`
	// Skipped says why there is no result.
	Skipped string `json:"skipped,omitempty"`
	// Samples are seconds for one operation, each the mean over a round.
	Samples []float64 `json:"samples,omitempty"`
	// Seconds is their median.
	Seconds Interval `json:"seconds,omitzero"`
	// Brief means that all are from a few moments of one process, and so seem steadier than they are.
	Brief bool `json:"brief,omitempty"`
	// One operation moves Bytes or does Operations. Ceiling is the most of those in a second that CeilingOf allows.
	Bytes      float64 `json:"bytes,omitempty"`
	Operations float64 `json:"operations,omitempty"`
	Ceiling    float64 `json:"ceiling,omitempty"`
	CeilingOf  string  `json:"ceiling_of,omitempty"`
}

// Interval is a figure and its 95% confidence interval. With under six samples, that is their range.
type Interval struct {
	Median float64 `json:"median"`
	Low    float64 `json:"low"`
	High   float64 `json:"high"`
}

// Rate is bytes or operations a second, or 0.
func (m Measurement) Rate() float64 {
	if m.Seconds.Median <= 0 {
		return 0
	}
	return cmp.Or(m.Bytes, m.Operations) / m.Seconds.Median
}

// BestRate is that of the fastest sample, which other programs can only worsen.
func (m Measurement) BestRate() float64 { return cmp.Or(m.Bytes, m.Operations) / slices.Min(m.Samples) }

// Load is the state of a GPU while it was measured.
type Load struct {
	Device int `json:"device"`
	// MHz is the median of the readings, and Celsius and Watts are the highest.
	Readings int     `json:"readings"`
	MHz      int     `json:"mhz,omitempty"`
	Celsius  int     `json:"celsius,omitempty"`
	Watts    float64 `json:"watts,omitempty"`
	HeldBy   []Hold  `json:"held_by,omitempty"`
	// Others counts the other programs that had the GPU open. Busy means that they were computing when the run began.
	Others int  `json:"others,omitempty"`
	Busy   bool `json:"busy,omitempty"`
}

// Measurements gives all that bench or the doctor has timed.
func (f Facts) Measurements() (all []Measurement) {
	if f.Bench != nil {
		all = slices.Clone(f.Bench.Measurements)
	}
	for _, p := range f.Probes {
		all = append(all, p.Timings...)
	}
	return all
}

// Software is the doctor's targets, or what a timed command would load.
func (f Facts) Software() []Target {
	return slices.Concat(f.Targets, cmp.Or(f.Bench, &Bench{}).Software)
}

// On says whether it was taken on that card.
func (m Measurement) On(card Card) bool {
	return m.Device != nil && card.Device != nil && *m.Device == *card.Device
}

// LoadOn gives the zero Load if the card was not watched.
func (b *Bench) LoadOn(card Card) Load { return loadOn(cmp.Or(b, &Bench{}).Loads, card) }

func loadOn(loads []Load, card Card) Load {
	if i := slices.IndexFunc(loads, func(l Load) bool { return card.Device != nil && l.Device == *card.Device }); i >= 0 {
		return loads[i]
	}
	return Load{}
}

// ClockLoss gives the share by which work that the clock bounds takes longer than in the earlier load.
func (l Load) ClockLoss(earlier Load) (share float64, isKnown bool) {
	const fewestReadings = 3 // one may be from before the clock has risen
	if min(l.Readings, earlier.Readings) < fewestReadings || min(l.MHz, earlier.MHz) <= 0 {
		return 0, false
	}
	return float64(earlier.MHz)/float64(l.MHz) - 1, true
}
