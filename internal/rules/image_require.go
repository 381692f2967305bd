package rules

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/gpuwhy/gpuwhy/fatbin"
	"github.com/gpuwhy/gpuwhy/internal/compat"
	"github.com/gpuwhy/gpuwhy/internal/phrase"
	"github.com/gpuwhy/gpuwhy/internal/report"
)

// refusal is a requirement of an image that one host does not surely meet.
type refusal struct {
	compat.Requirement
	host   compat.Host
	answer compat.Answer
}

func (in input) refusals(im report.Image) (all []refusal) {
	for _, requirement := range compat.Requirements(im.Environment) {
		for _, host := range in.hosts() {
			if answer := requirement.Judge(host); answer != compat.Met {
				all = append(all, refusal{requirement, host, answer})
			}
		}
	}
	return all
}

// newerDriverHelps tries the CUDA version that the requirement starts with, and one beyond all.
func (r refusal) newerDriverHelps() bool {
	if r.host.Driver == nil || r.answer == compat.Malformed {
		return false
	}
	return slices.ContainsFunc([]report.Driver{{CUDA: r.leastCUDA().String()}, {CUDA: "999.0", Release: "99999.0"}}, func(newer report.Driver) bool {
		return compat.Version(newer.CUDA).Compare(compat.Version(r.host.Driver.CUDA)) > 0 && r.Judge(compat.Host{GPU: r.host.GPU, Driver: &newer}) == compat.Met
	})
}

// leastCUDA is zero unless the requirement starts as NVIDIA's own do.
func (r refusal) leastCUDA() fatbin.Version {
	if first := r.Alternatives[0][0]; strings.EqualFold(first.Subject, "cuda") && first.Operator == ">=" {
		return compat.Version(first.Value)
	}
	return fatbin.Version{}
}

func (r refusal) demand() string {
	if r.Variable == compat.LegacyCUDA {
		return fmt.Sprintf("The image sets %s and no %s, which counts as %s.", r.Variable, compat.RequireCUDA, r.Summary())
	}
	return fmt.Sprintf("The image's %s asks for %s.", r.Variable, r.Summary())
}

func (r refusal) theHost() string {
	var parts []string
	if r.host.GPU.Arch != "" {
		parts = append(parts, r.host.GPU.Label())
	}
	if r.host.Driver != nil {
		parts = append(parts, r.host.Driver.Label())
	}
	return cmp.Or(strings.Join(parts, " with "), "any host")
}

func (r refusal) finding(summary string) report.Finding {
	f := diagnosis(report.Error, report.Likely, summary, r.demand(),
		"On "+r.theHost()+`, NVIDIA's container runtime stops at "requirement error: unsatisfied condition".`)
	f.GPU = r.host.GPU.Arch
	return f
}

func imageNeedsNewerDriver(in input, im report.Image) (findings []report.Finding) {
	for _, r := range in.refusals(im) {
		if !r.newerDriverHelps() || r.answer == compat.Undecided && r.host.Driver.AtLeast {
			continue
		}
		f := r.finding("The container will not start with this driver")
		if r.answer == compat.Undecided {
			f.Severity, f.Confidence, f.Summary = report.Warning, report.Possible, "The container may not start with this driver"
			f.Evidence[1] = "Whether " + r.theHost() + " meets that depends on the GPU's brand or the driver's exact release."
			f.Fixes = append(f.Fixes, check("name both in full, as this prints them", "nvidia-smi --query-gpu=name,driver_version --format=csv"))
		}
		needed, last := compat.DriverForCUDA(r.leastCUDA()), compat.ArchOf(r.host.GPU.Arch).Generation().LastDriver
		if last == 0 || needed <= last {
			f.Fixes = append(f.Fixes, updateDriver(needed))
		}
		f.Fixes = append(f.Fixes, cure("use an image for CUDA "+r.host.Driver.CUDA+" or earlier", ""))
		offered := compat.Version(r.host.Driver.CUDA)
		if r.leastCUDA().Major > 0 && offered.Compare(compat.CUDAForMachineCode(r.leastCUDA())) >= 0 && !compatRefused(im, r.host) {
			f.Fixes = append(f.Fixes, stopgap("machine code of the driver's own major CUDA version runs, though newer PTX does not; skip the check with", "-e "+compat.DisableRequire+"=1"))
		}
		findings = append(findings, f)
	}
	return findings
}

func imageRefused(in input, im report.Image) (findings []report.Finding) {
	skip := stopgap("skip the check, by starting the container with", "-e "+compat.DisableRequire+"=1")
	for _, r := range in.refusals(im) {
		switch {
		case r.answer == compat.Malformed:
			return advised(diagnosis(report.Error, report.Likely, "The image's "+r.Variable+" is malformed, so the container will not start",
				fmt.Sprintf(`NVIDIA's container runtime stops at "invalid expression" on reading %q.`, phrase.Printable(r.FirstMalformed().String()))),
				cure("compare cuda, driver, arch or brand with a value, as in cuda>=12.4. Join conditions with commas, and alternatives with spaces", ""), skip)
		case r.answer == compat.Unmet && !r.newerDriverHelps():
			findings = append(findings, advised(r.finding("The image refuses "+r.theHost()), cure("use an image that is made for this host", ""), skip)...)
		}
	}
	return findings
}
