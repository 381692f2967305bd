// Package rules draws findings from facts. Every rule is a pure function, so it serves a live machine and a saved report alike.
package rules

import (
	"cmp"
	"slices"

	"github.com/gpuwhy/gpuwhy/internal/phrase"
	"github.com/gpuwhy/gpuwhy/internal/report"
)

// Rule finds one cause.
type Rule struct {
	ID    string
	Doc   string
	check func(input) []report.Finding
}

// RequirementUnmet is the id of the finding that fails --require.
const RequirementUnmet = "requirement-unmet"

// JITIncomplete is the id of the finding that says that results may be wrong.
const JITIncomplete = "jit-incomplete"

const misspeltVariable = "jit-cache-misspelt"

// All is in the order in which findings of equal severity are shown: what cannot run, wrong results, then slowness.
var All = []Rule{
	{"driver-too-old", "The driver is older than the GPU, or than the toolkit that built the code.", driverTooOld},
	{"gpu-dropped", "The GPU is older than all the code in a file, or than the driver still supports.", gpuDropped},
	{"ptx-too-new", "The only code that fits is PTX, and it comes from a toolkit newer than the driver.", ptxTooNew},
	{"no-kernel-image", "A file, or some of its modules, has neither machine code nor usable PTX for the GPU.", noKernelImage},
	{JITIncomplete, "A library starts through JIT, but some of its modules have no PTX. Calls may fail or silently do nothing.", jitIncomplete},
	{"jit-failed", "The driver refused a module that warm handed to it, crashed on it, or did not finish it.", jitFailed},
	{"jit-cache-disabled", "The driver's cache is switched off, so every start compiles again.", cacheDisabled},
	{"jit-cache-not-kept", "The cache cannot be written, is another user's, or does not outlive the container or the boot.", cacheNotKept},
	{misspeltVariable, "A variable looks like one of the cache's but is spelt differently, so the driver ignores it.", cacheMisspelt},
	{"jit-startup", "A file has no machine code for the GPU, so the driver compiles its PTX on one core when a program starts.", jitStartup},
	{"jit-cache-too-small", "The compiled code does not fit under the cache's limit, so it is evicted and compiled again.", cacheTooSmall},
	{"jit-cache-network", "The cache is on a network file system, where its lock can stall every CUDA program.", cacheOnNetwork},
	{"jit-cache-stale", "The cache holds entries of another driver, which this one never uses.", cacheStale},
	{"verdict-unknown", "gpuwhy cannot tell whether a file runs on the GPU. The finding says why, and how to find out.", verdictUnknown},
	{RequirementUnmet, "A file or package does not meet --require.", requirementUnmet},
}

// Accepted says whether the user has accepted a finding for a file or, with an empty path, as a whole.
type Accepted func(id, path string) bool

// input is the facts, without the files for which the rule's finding has been accepted.
type input struct {
	report.Facts
	shell    phrase.Shell
	accepted func(path string) bool
}

// Run gives the findings, the most serious first.
func Run(facts report.Facts, accepted Accepted) []report.Finding {
	findings := []report.Finding{}
	for _, rule := range All {
		if accepted(rule.ID, "") {
			continue
		}
		in := input{facts, phrase.Shell(facts.OS), func(path string) bool { return accepted(rule.ID, path) }}
		for _, finding := range rule.check(in) {
			finding.ID = rule.ID
			if finding.Fixes == nil {
				finding.Fixes = []report.Fix{}
			}
			findings = append(findings, finding)
		}
	}
	for i, finding := range findings {
		if !slices.ContainsFunc(findings, func(f report.Finding) bool { return f.ID == finding.CausedBy }) {
			findings[i].CausedBy = ""
		}
	}
	slices.SortStableFunc(findings, func(a, b report.Finding) int { return cmp.Compare(b.Severity.Rank(), a.Severity.Rank()) })
	return findings
}
