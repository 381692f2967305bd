package rules

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/gpuwhy/gpuwhy/internal/compat"
	"github.com/gpuwhy/gpuwhy/internal/phrase"
	"github.com/gpuwhy/gpuwhy/internal/report"
)

// CommandChange is what the change of a timed command is called.
const CommandChange = "the command"

// LibraryChange is the same for a measurement's library.
func LibraryChange(m report.Measurement) string {
	if compat.Family(baseName(m.Library)) == "cudnn" {
		return "cuDNN"
	}
	return "cuBLAS"
}

// suspect is the likeliest cause of one row's slowdown. Rows with the same one make one finding.
type suspect struct {
	id         string
	confidence report.Confidence
	// since ends the summary.
	since, evidence string
	fix             report.Fix
}

// slowRow is a row that has become slower, with the state of its GPU in both runs.
type slowRow struct {
	input
	*report.Comparison
	report.Difference
	then, now         report.Card
	thenLoad, nowLoad report.Load
}

func (r slowRow) measured() report.Measurement { return r.Difference.After }

// blamed gives the findings of this id among those for all slower rows.
func blamed(id string) func(input) []report.Finding {
	return func(in input) (findings []report.Finding) {
		c := cmp.Or(in.Comparison, &report.Comparison{})
		var suspects []suspect
		rows := map[suspect][]report.Difference{}
		for _, d := range c.Differences {
			// With too few samples, only a loss that the doctor would report counts.
			if isSlower := d.Trend == report.Slower || d.Trend == report.TooFew && d.Ratio.Low*report.SteadyShare > 1; !isSlower || d.OtherGPU || d.After.PartOf != "" {
				continue
			}
			r := slowRow{input: in, Comparison: c, Difference: d}
			r.then, r.thenLoad = c.Before.CardOf(d.Before)
			r.now, r.nowLoad = c.After.CardOf(d.After)
			s := cmp.Or(r.otherPrograms(), r.heldClocks(), r.narrowerLink(), r.knownVariable(), r.ownChange(), r.driverChange(), r.linkAlone(), r.anyChange())
			if len(rows[s]) == 0 {
				suspects = append(suspects, s)
			}
			rows[s] = append(rows[s], d)
		}
		for _, s := range suspects {
			if s.id == id {
				findings = append(findings, in.slowerFor(s, rows[s]))
			}
		}
		return findings
	}
}

func (in input) slowerFor(s suspect, rows []report.Difference) report.Finding {
	const mostRows = 3
	c := in.Comparison
	slices.SortStableFunc(rows, func(a, b report.Difference) int { return cmp.Compare(b.Ratio.Median, a.Ratio.Median) })
	subject := map[bool]string{true: "The command", false: rows[0].After.Name}[rows[0].After.Name == report.BenchCommand] + " is"
	if len(rows) > 1 {
		subject = phrase.Count(len(rows), "benchmark") + " are"
	}
	f := diagnosis(report.Warning, s.confidence, subject+" slower"+s.since)
	for _, d := range rows[:min(len(rows), mostRows)] {
		f.Evidence = append(f.Evidence, fmt.Sprintf("%s takes %s, and took %s: %s.", d.After.Name, phrase.Timing(d.After.Seconds.Median), phrase.Timing(d.Before.Seconds.Median), phrase.Ratio(d.Ratio.Median)))
	}
	f.Evidence = append(f.Evidence, s.evidence)
	isSure := func(d report.Difference) bool { return d.Trend == report.Slower }
	isSteady := func(d report.Difference) bool {
		return d.After.Bound == report.BoundByGPU || d.After.Bound == report.BoundUnknown || s.id == pcieDegraded
	}
	if !slices.ContainsFunc(rows, isSure) {
		f.Severity, f.Confidence, f.Evidence = report.Note, report.Possible, append(f.Evidence, "There are too few samples to rule out chance.")
	} else if s.confidence == report.Possible && !slices.ContainsFunc(rows, isSteady) {
		f.Severity, f.Evidence = report.Note, append(f.Evidence, "That time depends on the host, so other work there can do this.")
	}
	again := in.shell.Command(slices.Concat([]string{"gpuwhy", "bench"}, c.After.Arguments)) + " --baseline " + in.shell.Paths(c.Before.Name)
	if len(c.After.Timed) > 0 {
		again += " -- " + in.shell.Command(c.After.Timed)
	}
	f.Fixes = []report.Fix{s.fix, check("then measure again, against the faster run", again)}
	return f
}

func (r slowRow) otherPrograms() suspect {
	if (!r.nowLoad.Busy || r.thenLoad.Busy) && (r.nowLoad.Others <= r.thenLoad.Others || r.then.Busy() || r.Comparison.Before.Command != "bench" || len(r.Changes) > 0) {
		return suspect{}
	}
	evidence := "Another program was computing on " + r.now.Label() + ", which was free in the faster run."
	if !r.nowLoad.Busy {
		evidence = "More programs had " + r.now.Label() + " open than in the faster run."
	}
	return suspect{slowerID, likelyIf(r.nowLoad.Busy), " beside another program", evidence, cure("wait until the GPU is free; this lists its users", "nvidia-smi")}
}

// HoldWords say why clocks were held, after "held by".
var HoldWords = map[report.Hold]string{
	report.HeldBySetting: "a setting of its clocks", report.HeldByPowerCap: "its power limit", report.HeldByHardware: "its hardware's protection",
	report.HeldByHeat: "heat", report.HeldByBrake: "the power supply's brake",
}

func (r slowRow) heldClocks() suspect {
	if bound := r.measured().Bound; bound == report.BoundByLink || bound == report.BoundByStart || r.measured().Bytes > 0 && bound == report.BoundByHost {
		return suspect{}
	}
	if r.now.LimitWatts > 0 && r.now.LimitWatts < r.then.LimitWatts*0.98 && r.measured().Bound != report.BoundByHost {
		return suspect{throttlingID, report.Likely, " under a lower power limit", fmt.Sprintf("The limit of %s was %.0f W, and is %.0f W.", r.now.Label(), r.then.LimitWatts, r.now.LimitWatts),
			cure("as administrator, restore the limit if the power supply allows", fmt.Sprintf("nvidia-smi -i %d -pl %.0f", r.now.Index, r.then.LimitWatts))}
	}
	// The doctor reads the clock too briefly, so against its run only a hold that is a fault counts.
	isLower := r.nowLoad.MHz > 0 && float64(r.nowLoad.MHz) < 0.97*float64(r.thenLoad.MHz)
	for _, hold := range []report.Hold{report.HeldByHeat, report.HeldByBrake, report.HeldByHardware, report.HeldBySetting, report.HeldByPowerCap} {
		isFault := hold != report.HeldByPowerCap && r.thenLoad.MHz == 0 && !slices.Contains(r.then.HeldBy, hold)
		if !slices.Contains(r.nowLoad.HeldBy, hold) || !isLower && !isFault {
			continue
		}
		fix := cure("check its cooler, its fans and its power cables; on a laptop, plug it in", "nvidia-smi -q -d PERFORMANCE,TEMPERATURE,POWER")
		if hold == report.HeldBySetting {
			fix = cure("as administrator, free its clocks", fmt.Sprintf("nvidia-smi -i %d --reset-gpu-clocks", r.now.Index))
		}
		return suspect{throttlingID, report.Likely, ", as the GPU's clocks are held down", fmt.Sprintf("%s was held by %s, at %d MHz and %d °C%s.",
			r.now.Label(), HoldWords[hold], r.nowLoad.MHz, r.nowLoad.Celsius, when(isLower, fmt.Sprintf("; before, it ran at %d MHz", r.thenLoad.MHz))), fix}
	}
	return suspect{}
}

var reseat = cure("seat the card anew, in the full-width slot nearest the processor and with no riser, and set the slot's speed to Auto in the firmware", "")

func (r slowRow) narrowerLink() suspect {
	crossesLink := r.measured().Bytes > 0 && r.measured().Bound != report.BoundByGPU || r.measured().Bound == report.BoundUnknown && r.now.Link.Width < r.then.Link.Width
	if !crossesLink || !r.then.Loaded || !r.now.Loaded || r.now.Link.BytesPerSecond() == 0 || r.now.Link.BytesPerSecond() >= r.then.Link.BytesPerSecond() {
		return suspect{}
	}
	return suspect{pcieDegraded, sureIf(r.measured().Bytes > 0), " over a slower link", fmt.Sprintf("Under load, the link of %s was %s, and is %s.", r.now.Label(), r.then.Link, r.now.Link), reseat}
}

// linkAlone is for pinned copies that have lost much, while the work on the GPU has not.
func (r slowRow) linkAlone() suspect {
	onGPU := func(d report.Difference) bool { return d.After.Bound == report.BoundByGPU && d.Trend == report.Slower }
	if r.measured().Bound != report.BoundByLink || slices.ContainsFunc(r.Differences, onGPU) || r.Ratio.Median*report.SteadyShare < 1 {
		return suspect{}
	}
	return suspect{pcieDegraded, report.Possible, ", though the GPU itself is not", "Its link shows no change. So look at what shares it, and at which processor the card and the memory are attached to.",
		next("see how the card is attached", "nvidia-smi topo -m")}
}

// costlyVariables says what each does, and whether that reaches work which keeps the GPU busy for long.
var costlyVariables = map[string]struct {
	effect string
	onGPU  bool
}{
	"CUDA_LAUNCH_BLOCKING":              {"It makes each launch wait for its kernel.", true},
	"CUDA_FORCE_PTX_JIT":                {"It makes the driver compile all code anew.", true},
	"CUDA_MPS_ACTIVE_THREAD_PERCENTAGE": {"It gives the program only a part of the GPU.", true},
	"NVIDIA_TF32_OVERRIDE":              {"It decides whether single precision may use the tensor cores.", true},
	"CUBLAS_WORKSPACE_CONFIG":           {"It limits which kernels cuBLAS can pick.", true},
	"CUDA_INJECTION64_PATH":             {"It loads a tool into each CUDA program.", true},
	"CUDA_MODULE_LOADING":               {"It decides whether all kernels are loaded at the start.", false},
	"CUDA_CACHE_DISABLE":                {"It decides whether compiled code is kept.", false},
	"CUBLAS_LOGINFO_DBG":                {"It logs each call of cuBLAS.", false},
	"CUDNN_LOGLEVEL_DBG":                {"It logs calls of cuDNN.", false},
	"PYTORCH_NO_CUDA_MEMORY_CACHING":    {"It makes PyTorch ask the driver for each tensor's memory.", false},
}

func (r slowRow) change(matches func(report.Change) bool) (report.Change, bool) {
	if i := slices.IndexFunc(r.Changes, matches); i >= 0 {
		return r.Changes[i], true
	}
	return report.Change{}, false
}

func (r slowRow) named(what ...string) (report.Change, bool) {
	return r.change(func(c report.Change) bool { return slices.Contains(what, c.What) })
}

func (r slowRow) knownVariable() suspect {
	c, found := r.change(func(c report.Change) bool {
		variable, isCostly := costlyVariables[c.What]
		// Those that only switch a cost on cannot slow anything by going.
		isOff := (c.After == "" || c.After == "0") && !slices.Contains([]string{"NVIDIA_TF32_OVERRIDE", "CUDA_MODULE_LOADING"}, c.What)
		return isCostly && !isOff && r.measured().Bound != report.BoundByLink && (variable.onGPU || r.measured().Bound != report.BoundByGPU)
	})
	if !found {
		return suspect{}
	}
	undo := r.shell.Unset(c.What)
	if c.Before != "" {
		undo = r.shell.Set(c.What, r.shell.Quote(c.Before))
	}
	return suspect{slowerID, report.Likely, " since " + c.What + " changed", phrase.Capital(c.Sentence()) + ". " + costlyVariables[c.What].effect, cure("put it back", undo)}
}

// ownChange is one of the very code that was timed.
func (r slowRow) ownChange() suspect {
	if c, found := r.named(CommandChange); found {
		return suspect{slowerID, report.Likely, " than the other command", phrase.Capital(c.Sentence()) + ".", next("see where its time goes", "gpuwhy run -- "+c.After)}
	}
	c, found := r.named(LibraryChange(r.measured()))
	found = found && r.measured().Library != ""
	if r.measured().Name == report.BenchCommand {
		c, found = r.change(func(c report.Change) bool { return c.Software })
	}
	// If gpuwhy's own kernels have lost too, the library is not the common cause.
	withoutLibrary := func(d report.Difference) bool {
		return d.Trend == report.Slower && d.After.Library == "" && d.After.Bound == r.measured().Bound && d.After.Name != report.BenchCommand
	}
	if !found || slices.ContainsFunc(r.Differences, withoutLibrary) {
		return suspect{}
	}
	_, driverToo := r.named("driver")
	return suspect{slowerID, likelyIf(!driverToo), " since " + c.What + " changed", c.Sentence() + "." + when(driverToo, " The driver has changed too."), cure("go back to the earlier version, or try a newer one", "")}
}

func (r slowRow) driverChange() suspect {
	if r.then.DriverModel == "TCC" && r.now.DriverModel == "WDDM" {
		return suspect{driverRegression, report.Likely, " since the driver's mode changed", r.now.Label() + " was in TCC mode, and is in WDDM, where Windows schedules each launch.",
			cure("if it has no display, run this as administrator, and restart", fmt.Sprintf("nvidia-smi -i %d -dm 1", r.now.Index))}
	}
	c, found := r.named("driver")
	if !found {
		return suspect{}
	}
	_, systemToo := r.named("system", "kernel")
	return suspect{driverRegression, report.Likely, " since the driver changed", "The " + c.Sentence() + "." + when(systemToo, " The system has changed too."),
		cure("install the newest driver from "+driverPageURL+", or go back to "+c.Before, "")}
}

func (r slowRow) anyChange() suspect {
	if len(r.Changes) == 0 {
		return suspect{slowerID, report.Possible, ", for no reason that shows", "Nothing that gpuwhy looks at has changed" + when(r.measured().Name == report.BenchCommand, "; the program or its input may have") + ".",
			next("close other programs, and on a laptop plug it in", "")}
	}
	var names []string
	for _, c := range r.Changes[:min(len(r.Changes), 5)] {
		names = append(names, c.What)
	}
	return suspect{slowerID, report.Possible, "", "No change is known to do that. These have changed: " + strings.Join(names, ", ") + when(len(r.Changes) > len(names), " and more") + ".",
		next("put back one change at a time", "")}
}
