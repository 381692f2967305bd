package rules

import (
	"fmt"
	"slices"

	"github.com/gpuwhy/gpuwhy/internal/compat"
	"github.com/gpuwhy/gpuwhy/internal/report"
)

func onLibraryPath(l report.ImageLibrary) bool { return l.Via == string(report.ViaLibraryPath) }

// shadowing is only a suspicion for a folder of ldconfig's, as some runtimes put the driver's own before it.
func shadowing(l report.ImageLibrary, severity report.Severity, summary string, evidence ...string) report.Finding {
	f := diagnosis(severity, report.Likely, summary, append([]string{fmt.Sprintf("%s comes before the host's driver, through the image's %s.", l.File, l.Via)}, evidence...)...)
	if !onLibraryPath(l) {
		f.Severity, f.Confidence = report.Warning, report.Possible
		f.Evidence = append(f.Evidence, "Whether it wins depends on how the container runtime calls ldconfig.")
	}
	f.Fixes = []report.Fix{cure("in the image, take "+l.Folder+" out of "+l.Via, "")}
	return f
}

func stubInImage(_ input, im report.Image) []report.Finding {
	i := slices.IndexFunc(im.DriverLibraries, func(l report.ImageLibrary) bool { return l.Stub })
	if i < 0 {
		return nil
	}
	l := im.DriverLibraries[i]
	f := shadowing(l, report.Error, "Programs in the container get the toolkit's stub in place of the driver", `It is only for linking, and every call fails with "stub library" (34).`)
	switch l.Name {
	case report.LinuxDriverLinkName:
		f = shadowing(l, report.Warning, "Programs in the container that ask for libcuda.so get the toolkit's stub",
			`Numba and other programs that open the driver by that name fail with "stub library" (34). Those that ask for libcuda.so.1 are not affected.`)
	case report.LinuxNVMLLibrary:
		f = shadowing(l, report.Warning, "Programs in the container get the toolkit's stub in place of NVML", "nvidia-smi and NCCL then report that the driver is not loaded.")
	}
	f.Fixes[0].Text += ". A build finds the stubs through LIBRARY_PATH"
	return []report.Finding{f}
}

// branchesAhead is how much newer the library is than the driver. It reports false if either's version is unknown.
func branchesAhead(l *report.ImageLibrary, driver *report.Driver) (int, bool) {
	if l == nil || driver == nil {
		return 0, false
	}
	carried, err := compat.ParseDriver(l.Version)
	return compat.Branch(carried) - compat.Branch(*driver), err == nil && compat.Branch(*driver) > 0
}

// compatRefused holds if the container would get a cuda-compat that cannot work on the GPU.
func compatRefused(im report.Image, host compat.Host) bool {
	ahead, known := branchesAhead(compat.ForwardLibrary(im), host.Driver)
	line := compat.LineOf(host.GPU)
	return known && ahead > 0 && (line == compat.GeForce || line == compat.Titan)
}

func compatInImage(in input, im report.Image) (findings []report.Finding) {
	const limit = "It lets newer CUDA run on an older driver, but only on data-centre GPUs and a few professional ones. On others CUDA fails with error 804."
	l := compat.ForwardLibrary(im)
	ahead, known := branchesAhead(l, in.Driver)
	if l != nil && l.Via != "" && !known {
		f := shadowing(*l, report.Note, "The image puts cuda-compat before the host's driver", limit, "With a driver that is newer than it, CUDA fails with error 803. With --gpu and --driver, gpuwhy tells which applies.")
		f.Severity, f.Confidence = report.Note, report.Possible
		return []report.Finding{f}
	}
	refusals := in.refusals(im)
	for _, host := range in.hosts() {
		neverStarts := slices.ContainsFunc(refusals, func(r refusal) bool { return r.host.GPU.Arch == host.GPU.Arch && r.answer != compat.Undecided })
		if !known || ahead <= 0 || neverStarts || compat.LineOf(host.GPU) == compat.DataCentre {
			continue
		}
		f := diagnosis(report.Warning, report.Likely, "", fmt.Sprintf("NVIDIA's container runtime prefers %s to the older %s.", l.File, in.Driver.Label()), limit)
		if f.Fixes = []report.Fix{cure("remove the cuda-compat package from the image", "")}; l.Via != "" {
			f = shadowing(*l, report.Error, "", limit)
		}
		if f.GPU, f.Summary = host.GPU.Arch, "The image's cuda-compat library cannot be used on "+host.GPU.Label(); !compatRefused(im, host) {
			f.Severity, f.Confidence, f.Summary = report.Note, report.Possible, "The image's cuda-compat library works only if this is a data-centre GPU"
		}
		findings = append(findings, advised(f, updateDriver(compat.Branch(*in.Driver)+ahead))...)
	}
	return findings
}

// staleCompatInImage needs the image itself to have put the library first, since the runtime passes over one that is too old.
func staleCompatInImage(in input, im report.Image) []report.Finding {
	l := compat.ForwardLibrary(im)
	if ahead, known := branchesAhead(l, in.Driver); !known || ahead >= 0 || l.Via == "" {
		return nil
	}
	return []report.Finding{shadowing(*l, report.Error, "The image's cuda-compat library is older than the host's driver",
		fmt.Sprintf(`With %s, CUDA then fails with "unsupported display driver / cuda driver combination" (803).`, in.Driver.Label()))}
}
