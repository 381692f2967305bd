package fatbin

import (
	"bytes"
	"io"
)

const (
	scrapSize     = 32 << 10
	maxNameScraps = 512
)

// A table of section names holds one of these, or no name that matters.
var nameMarkers = [][]byte{[]byte("fatbin\x00"), []byte("shstrtab\x00")}

// scraps passes a stream through and keeps the few blocks that say what its sections are.
// The header gives the place of the section table, but the table of names mostly comes before
// the table that locates it, so that one is recognised by its contents.
type scraps struct {
	r                    io.Reader
	base, size           int64 // size is how much has been read
	tableStart, tableEnd int64

	block, previous, unread []byte
	keepNext                bool
	err                     error
	table                   map[int64][]byte // by block number
	names                   map[int64][]byte
	nameOrder               []int64
}

func newScraps(r io.Reader, base int64, head []byte) *scraps {
	s := &scraps{r: r, base: base, table: map[int64][]byte{}, names: map[int64][]byte{}}
	if h, ok := parseELFHeader(head); ok && h.sectionsAt > 0 {
		if h.sectionCount == 0 {
			h.sectionCount = maxSections
		}
		s.tableStart, s.tableEnd = h.sectionsAt, h.sectionsAt+h.sectionCount*min(h.sectionSize, 64)
	} else if h, ok := parseCOFFHeader(head); ok {
		s.tableStart, s.tableEnd = h.sectionsAt, h.sectionsAt+min(h.sectionCount, maxSections)*coffSectionSize
	}
	return s
}

func (s *scraps) end() int64 { return s.base + s.size }

func (s *scraps) Read(p []byte) (int, error) {
	if len(s.unread) == 0 && s.err == nil {
		s.readBlock()
	}
	if len(s.unread) == 0 {
		return 0, s.err
	}
	n := copy(p, s.unread)
	s.unread = s.unread[n:]
	return n, nil
}

func (s *scraps) readBlock() {
	s.block, s.previous = s.previous, s.block
	if s.block == nil {
		s.block = make([]byte, scrapSize)
	}
	var n int
	n, s.err = readUpTo(s.r, s.block)
	s.unread = s.block[:n]
	number := s.size / scrapSize
	if s.size < s.tableEnd && s.size+scrapSize > s.tableStart {
		s.table[number] = bytes.Clone(s.unread)
	}
	s.size += int64(n)

	marked := hasNameMarker(s.unread)
	if !marked && number > 0 {
		const reach = 16
		marked = hasNameMarker(append(bytes.Clone(s.previous[scrapSize-reach:]), s.unread[:min(n, reach)]...))
	}
	if marked && number > 0 {
		s.keepNames(number-1, s.previous)
	}
	if marked || s.keepNext {
		s.keepNames(number, s.unread)
	}
	s.keepNext = marked
}

func hasNameMarker(b []byte) bool {
	return bytes.Contains(b, nameMarkers[0]) || bytes.Contains(b, nameMarkers[1])
}

func (s *scraps) keepNames(number int64, block []byte) {
	if s.names[number] != nil {
		return
	}
	if len(s.nameOrder) == maxNameScraps {
		delete(s.names, s.nameOrder[0])
		s.nameOrder = s.nameOrder[1:]
	}
	s.names[number], s.nameOrder = bytes.Clone(block), append(s.nameOrder, number)
}

// owned gives zeros for what was not kept.
func (s *scraps) owned(offset, n int64) ([]byte, error) {
	start := offset - s.base
	if start < 0 || n < 0 || start > s.size || n > s.size-start {
		return nil, errCut(offset, n)
	}
	data := make([]byte, n)
	for at := start; at < start+n; at += scrapSize - at%scrapSize {
		for _, kept := range []map[int64][]byte{s.table, s.names} {
			if block := kept[at/scrapSize]; block != nil {
				copy(data[at-start:], block[at%scrapSize:])
			}
		}
	}
	return data, nil
}
