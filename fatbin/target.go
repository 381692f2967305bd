package fatbin

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"
)

// Kind is the form that an image's code takes.
type Kind uint8

// The kinds of image.
const (
	Other Kind = iota // a kind newer than this package
	Cubin             // machine code (SASS)
	PTX               // text that the driver compiles
	LTO               // NVVM code for link-time optimisation
)

var kindPrefixes = [...]string{Other: "other", Cubin: "sm", PTX: "compute", LTO: "lto"}

// Scope says how far from its own architecture an image may run.
type Scope uint8

// The scopes of a target.
const (
	Portable       Scope = iota // no suffix
	FamilySpecific              // the suffix f: later members of the same family
	ArchSpecific                // the suffix a: this architecture alone
)

var scopeSuffixes = [...]string{Portable: "", FamilySpecific: "f", ArchSpecific: "a"}

// Target is what an image was built for.
type Target struct {
	Kind  Kind
	Arch  int // ten times the compute capability: 86 for 8.6
	Scope Scope
}

// String spells the target as nvcc does: sm_90a, compute_80, lto_75.
func (t Target) String() string {
	return kindPrefixes[t.Kind] + "_" + strconv.Itoa(t.Arch) + scopeSuffixes[t.Scope]
}

// Compare orders targets by kind, then architecture, then scope.
func (t Target) Compare(other Target) int {
	return cmp.Or(cmp.Compare(t.Kind, other.Kind), cmp.Compare(t.Arch, other.Arch), cmp.Compare(t.Scope, other.Scope))
}

// ParseTarget is the inverse of [Target.String].
func ParseTarget(name string) (Target, error) {
	prefix, rest, _ := strings.Cut(name, "_")
	digits := strings.TrimRight(rest, "af")
	arch, err := strconv.ParseUint(digits, 10, 16)
	for kind, kindPrefix := range kindPrefixes {
		for scope, suffix := range scopeSuffixes {
			if err == nil && prefix == kindPrefix && rest[len(digits):] == suffix {
				return Target{Kind(kind), int(arch), Scope(scope)}, nil
			}
		}
	}
	return Target{}, fmt.Errorf("%q is not a target such as sm_90a or compute_80", name)
}

// Version is a version of the PTX language or of the CUDA toolkit. The zero value means unknown.
type Version struct{ Major, Minor int }

// String gives "major.minor", or "" for the zero value.
func (v Version) String() string {
	if v == (Version{}) {
		return ""
	}
	return strconv.Itoa(v.Major) + "." + strconv.Itoa(v.Minor)
}

// Compare orders versions from old to new.
func (v Version) Compare(other Version) int {
	return cmp.Or(cmp.Compare(v.Major, other.Major), cmp.Compare(v.Minor, other.Minor))
}

// ParseVersion reads "major.minor".
func ParseVersion(text string) (Version, error) {
	majorText, minorText, _ := strings.Cut(text, ".")
	major, majorErr := strconv.ParseUint(majorText, 10, 16)
	minor, minorErr := strconv.ParseUint(minorText, 10, 16)
	if majorErr != nil || minorErr != nil {
		return Version{}, fmt.Errorf("%q is not a version such as 12.4", text)
	}
	return Version{int(major), int(minor)}, nil
}
