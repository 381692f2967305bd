package rules

import (
	"fmt"
	"slices"

	"github.com/gpuwhy/gpuwhy/fatbin"
	"github.com/gpuwhy/gpuwhy/internal/compat"
	"github.com/gpuwhy/gpuwhy/internal/phrase"
	"github.com/gpuwhy/gpuwhy/internal/report"
)

const failsAtLaunch = `Kernels then fail with "no kernel image is available" (209), and a program that ignores the error goes on with wrong results.`

func cannotRun(cause report.Cause) func(judged) bool {
	return func(j judged) bool { return j.Verdict.Verdict == report.None && j.Cause == cause }
}

// cannotRunFinding is certain only if no module at all can run: a file may be made of variants with no common core.
func (b batch) cannotRunFinding(summary string) report.Finding {
	confidence := report.Certain
	if slices.ContainsFunc(b.files, func(j judged) bool { return j.Modules.Native+j.Modules.JIT > 0 }) {
		confidence = report.Likely
	}
	f := b.finding(report.Error, confidence, summary, func(j judged) string {
		if runs := j.Modules.Native + j.Modules.JIT; runs > 0 {
			return fmt.Sprintf("has code for %s in only %d of its %d modules, and not in its main ones.", b.gpu.Arch, runs, j.Modules.Total())
		}
		return j.holds() + "; none of it runs on " + b.gpu.Arch + "."
	})
	f.Evidence = append(f.Evidence, failsAtLaunch)
	f.Fixes = b.otherBuild()
	return f
}

func noKernelImage(in input) (findings []report.Finding) {
	for _, b := range in.batches(cannotRun(report.NoFittingCode)) {
		f := b.cannotRunFinding(b.subject() + " cannot run on " + b.theGPU())
		isSpecific := func(t fatbin.Target) bool { return t.Scope != fatbin.Portable }
		if j := b.files[0]; slices.ContainsFunc(slices.Concat(j.targets(fatbin.Cubin), j.targets(fatbin.PTX)), isSpecific) {
			f.Evidence = append(f.Evidence, "Code for a target ending in a runs on that architecture alone, and in f only within its family.")
		}
		findings = append(findings, f)
	}
	for _, b := range in.batches(cannotRun(report.ForcedJIT)) {
		f := b.finding(report.Error, report.Certain, "CUDA_FORCE_PTX_JIT stops "+b.subject()+" from running", func(judged) string {
			return "has machine code for " + b.gpu.Arch + ", which the variable rules out, and no PTX that fits."
		})
		f.Fixes = in.stopForcing()
		findings = append(findings, f)
	}
	partly := func(j judged) bool {
		return j.Verdict.Verdict == report.Native && j.Modules.None > 0 && !isNVIDIA(j.File)
	}
	for _, b := range in.batches(func(j judged) bool { return partly(j) && j.LeftBehind > 0 }) {
		f := b.finding(report.Warning, report.Likely, "Some kernels of "+b.subject()+" cannot run on "+b.theGPU(), b.lacking)
		f.Evidence = append(f.Evidence, "They were built for older GPUs alone. A program that calls one gets error 209.")
		f.Fixes = append(b.otherBuild(), b.listKernels())
		findings = append(findings, f)
	}
	for _, b := range in.batches(func(j judged) bool { return partly(j) && j.LeftBehind == 0 }) {
		findings = append(findings, b.optionalKernels())
	}
	return findings
}

func (b batch) lacking(j judged) string {
	return fmt.Sprintf("has neither machine code nor usable PTX for %s in %d of its %d modules with kernels.", b.gpu.Arch, j.Modules.None, j.Modules.Total())
}

func (b batch) optionalKernels() report.Finding {
	f := b.finding(report.Note, report.Possible, "Some kernels of "+b.subject()+" are for other GPUs", b.lacking)
	f.Evidence = append(f.Evidence, "They look left out on purpose. They matter only if your program fails with error 209.")
	f.Fixes = []report.Fix{b.listKernels()}
	return f
}

func (in input) stopForcing() (fixes []report.Fix) {
	for _, name := range []string{"CUDA_FORCE_PTX_JIT", "CUDA_FORCE_JIT"} {
		if _, isSet := report.Lookup(in.Environment, name); isSet {
			fixes = append(fixes, report.Fix{Kind: report.Cure, Text: "remove the variable, " + in.shell.ToKeep(), Command: in.shell.Unset(name)})
		}
	}
	return fixes
}

func gpuDropped(in input) (findings []report.Finding) {
	for _, gpu := range in.GPUs {
		generation := compat.ArchOf(gpu.Arch).Generation()
		if in.Driver == nil || in.bothFromDriver(gpu) || generation.LastDriver == 0 || compat.Branch(*in.Driver) <= generation.LastDriver {
			continue
		}
		findings = append(findings, report.Finding{
			Severity: report.Error, Confidence: report.Certain, GPU: gpu.Arch,
			Summary:  "The driver no longer supports " + gpu.Label(),
			Evidence: []string{fmt.Sprintf("Support for %s ends with driver %d, and this is %s.", generation.Name, generation.LastDriver, in.Driver.Label())},
			Fixes:    []report.Fix{{Kind: report.Cure, Text: fmt.Sprintf("use a driver of the %d branch", generation.LastDriver)}},
		})
	}
	for _, b := range in.batches(cannotRun(report.GPUTooOld)) {
		f := b.cannotRunFinding(b.subject() + phrase.Verb(len(b.files), " was", " were") + " built only for GPUs newer than " + b.theGPU())
		if generation := b.arch().Generation(); generation.LastToolkit.String() != "" {
			f.Evidence = append(f.Evidence, fmt.Sprintf("CUDA %s is the last toolkit that builds for %s.", generation.LastToolkit, b.gpu.Arch))
		}
		findings = append(findings, f)
	}
	return findings
}

// bothFromDriver holds when the driver itself listed the GPU, which settles whether it supports it.
func (in input) bothFromDriver(gpu report.GPU) bool {
	return gpu.Source == report.FromDriver && in.Driver.Source == report.FromDriver
}

func ptxTooNew(in input) (findings []report.Finding) {
	for _, b := range in.batches(cannotRun(report.PTXTooNew)) {
		var newest fatbin.Version
		f := b.finding(report.Error, report.Certain, "The driver is too old to compile "+b.subject(), func(j judged) string {
			return fmt.Sprintf("has no machine code for %s, and its PTX is version %s%s.", b.gpu.Arch, j.ISA, builtWith(j.File))
		})
		for _, j := range b.files {
			newest = slices.MaxFunc([]fatbin.Version{newest, compat.Version(j.ISA)}, fatbin.Version.Compare)
		}
		supported, _ := compat.NewestISA(*in.Driver)
		f.Evidence = append(f.Evidence, fmt.Sprintf(`With %s, PTX goes up to version %s, so loading fails with "unsupported toolchain" (222).`, in.Driver.Label(), supported))
		if needed, last := compat.DriverForISA(newest), b.arch().Generation().LastDriver; last == 0 || needed != 0 && needed <= last {
			f.Fixes = append(f.Fixes, updateDriver(needed))
		}
		if _, fits := compat.FittingToolkits(b.arch(), in.Driver); fits {
			f.Fixes = append(f.Fixes, b.otherBuild()...)
		}
		findings = append(findings, f)
	}
	return findings
}

func builtWith(file report.File) string {
	if file.Toolkit == "" {
		return ""
	}
	return " (CUDA " + file.Toolkit + ")"
}

// predatesGPU holds for a driver that was named by flag and is older than the GPU.
func (in input) predatesGPU(gpu report.GPU) bool {
	first := compat.ArchOf(gpu.Arch).Generation().FirstToolkit
	return in.Driver != nil && !in.bothFromDriver(gpu) && !in.Driver.AtLeast && compat.Version(in.Driver.CUDA).Compare(first) < 0
}

func (in input) predatesCode(j judged) bool {
	needed := compat.CUDAForMachineCode(compat.Version(j.Toolkit))
	return in.Driver != nil && !in.Driver.AtLeast && j.Verdict.Verdict == report.Native && compat.Version(in.Driver.CUDA).Compare(needed) < 0
}

func driverTooOld(in input) (findings []report.Finding) {
	for _, gpu := range in.GPUs {
		if first := compat.ArchOf(gpu.Arch).Generation().FirstToolkit; in.predatesGPU(gpu) {
			findings = append(findings, report.Finding{
				Severity: report.Error, Confidence: report.Likely, GPU: gpu.Arch,
				Summary:  "The driver is older than " + gpu.Label(),
				Evidence: []string{fmt.Sprintf("%s came with CUDA %s, and this is %s.", gpu.Arch, first, in.Driver.Label())},
				Fixes:    []report.Fix{updateDriver(compat.DriverForCUDA(first))},
			})
		}
	}
	for _, b := range in.batches(in.predatesCode) {
		f := b.finding(report.Error, report.Likely, "The driver is too old for "+b.subject(), func(j judged) string {
			return "has machine code for " + b.gpu.Arch + ", but was built with CUDA " + j.Toolkit + "."
		})
		f.Evidence = append(f.Evidence, fmt.Sprintf(`With %s, its runtime stops at "driver version is insufficient" (35).`, in.Driver.Label()))
		newest := slices.MaxFunc(b.files, func(a, b judged) int { return compat.Version(a.Toolkit).Compare(compat.Version(b.Toolkit)) })
		f.Fixes = []report.Fix{updateDriver(compat.DriverForCUDA(compat.CUDAForMachineCode(compat.Version(newest.Toolkit))))}
		if _, fits := compat.FittingToolkits(b.arch(), in.Driver); fits {
			f.Fixes = append(f.Fixes, b.otherBuild()...)
		}
		findings = append(findings, f)
	}
	return findings
}

var doubts = map[report.Cause]string{
	report.NotPromised:   "has machine code for a related GPU only, and NVIDIA does not promise that it carries over to a Jetson.",
	report.UnknownKind:   "holds a kind of code that is newer than this gpuwhy.",
	report.NeedsLinking:  "holds only code for link-time optimisation, so whatever links it decides where it runs.",
	report.UnknownDriver: "has PTX that is newer than gpuwhy's tables, and so is the driver.",
}

func verdictUnknown(in input) (findings []report.Finding) {
	for _, b := range in.batches(func(j judged) bool { return j.Verdict.Verdict == report.Unknown && j.Cause != report.NoKernels }) {
		f := b.finding(report.Note, report.Possible, "Cannot tell whether "+b.subject()+" will run on "+b.theGPU(), func(j judged) string { return doubts[j.Cause] })
		f.Fixes = []report.Fix{{
			Kind: report.Check, Text: "run your program on that GPU with this set, and a recent driver names any code that it cannot load",
			Command: "CUDA_LOG_FILE=stderr",
		}}
		findings = append(findings, f)
	}
	return findings
}
