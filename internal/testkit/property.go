package testkit

import (
	"flag"
	"testing"

	"pgregory.net/rapid"
)

// Property checks a property on the same random inputs in every run, unless -rapid.seed gives others.
func Property(t *testing.T, property func(*rapid.T)) {
	t.Helper()
	if flag.Lookup("rapid.seed").Value.String() == "0" {
		Check(t, flag.Set("rapid.seed", "1"))
		Check(t, flag.Set("rapid.checks", "300"))
		Check(t, flag.Set("rapid.nofailfile", "true"))
	}
	rapid.Check(t, property)
}
