package report

// Finding is one diagnosis: what is wrong, how we know, and what to type.
type Finding struct {
	ID         string     `json:"id"`
	Severity   Severity   `json:"severity"`
	Confidence Confidence `json:"confidence"`
	Summary    string     `json:"summary"`
	Evidence   []string   `json:"evidence"`
	Fixes      []Fix      `json:"fixes"`
	GPU        string     `json:"gpu,omitempty"`
	Files      []string   `json:"files,omitempty"`
	// CausedBy is the id of the finding that this one merely follows from.
	CausedBy string `json:"caused_by,omitempty"`
}

// Severity says how much a finding matters.
type Severity string

// The severities.
const (
	Error   Severity = "error"
	Warning Severity = "warning"
	Note    Severity = "note"
)

// Rank is larger for what matters more.
func (s Severity) Rank() int {
	return map[Severity]int{Note: 1, Warning: 2, Error: 3}[s]
}

// Confidence says how sure a finding is.
type Confidence string

// The degrees of confidence.
const (
	Certain  Confidence = "certain"
	Likely   Confidence = "likely"
	Possible Confidence = "possible"
)

// Fix is something to do about a finding.
type Fix struct {
	Kind    FixKind `json:"kind"`
	Text    string  `json:"text,omitempty"`
	Command string  `json:"command,omitempty"`
}

// FixKind tells a cure from a way to live with the fault, or to learn more.
type FixKind string

// The kinds of fix.
const (
	Cure    FixKind = "fix"
	Stopgap FixKind = "stopgap"
	Check   FixKind = "check"
	Next    FixKind = "next"
)
