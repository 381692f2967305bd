package fatbin

import (
	"errors"
	"fmt"
)

const (
	maxImageSize = 1 << 30 // the largest seen in a real library is 75 MB
	maxImages    = 1 << 20 // cuFFT holds 29,342
	maxSections  = 1 << 20
)

var (
	// ErrUnknownFormat means that the input is no kind of file that can hold GPU code.
	ErrUnknownFormat = errors.New("not a program, library, object or file of GPU code")
	// ErrOpaque means that an image is obfuscated, or packed in a way that this package does not know.
	ErrOpaque = errors.New("the image's contents cannot be read")
	// ErrPassed means that a payload was asked for after [Read] had moved past it.
	ErrPassed = errors.New("the stream has moved past this image")
)

// FormatError reports a file that is cut short, corrupt or past a limit.
type FormatError struct {
	Offset int64 // from the start of the file or stream
	Reason string
}

func (e *FormatError) Error() string { return fmt.Sprintf("at offset %d: %s", e.Offset, e.Reason) }

func damaged(offset int64, format string, args ...any) error {
	return &FormatError{offset, fmt.Sprintf(format, args...)}
}

func isDamage(err error) bool {
	_, ok := errors.AsType[*FormatError](err)
	return ok
}
