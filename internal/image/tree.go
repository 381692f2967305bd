package image

import (
	"maps"
	"path"
	"slices"
	"strings"
)

const (
	whiteoutPrefix = ".wh."
	opaqueMarker   = ".wh..wh..opq"
	// mostLinks is Linux's limit for one path.
	mostLinks = 40
)

// tree is a container's file system, by names alone.
type tree struct {
	root  *node
	nodes int
}

type node struct {
	children map[string]*node // nil for anything but a folder
	link     string
	content  *content
}

func newFolder() *node { return &node{children: map[string]*node{}} }

func newTree() *tree { return &tree{root: newFolder()} }

// apply lays a layer on top. Its whiteouts go first wherever they stand, as they hide only what lies in lower layers.
func (t *tree) apply(entries []entry) error {
	var additions []entry
	replaced := map[string]bool{}
	for _, e := range entries {
		if !strings.Contains(e.path, "/"+whiteoutPrefix) && e.path != "/" {
			additions = append(additions, e)
		}
		// A whiteout in a folder that takes the place of a link must not reach through that link.
		if e.kind == folderEntry {
			replaced[e.path] = true
		}
	}
	for _, e := range entries {
		if name := path.Base(e.path); strings.HasPrefix(name, whiteoutPrefix) {
			t.hide(path.Dir(e.path), name, replaced)
		}
	}
	for _, e := range additions {
		if t.add(e); t.nodes > mostFiles {
			return errTooManyFiles
		}
	}
	return nil
}

func (t *tree) hide(dir, whiteout string, replaced map[string]bool) {
	folder, resolved := t.find(dir)
	switch {
	case folder == nil || resolved != dir && replaced[dir]:
	case whiteout == opaqueMarker:
		clear(folder.children)
	default:
		delete(folder.children, strings.TrimPrefix(whiteout, whiteoutPrefix))
	}
}

func (t *tree) add(e entry) {
	folder, _ := t.follow(path.Dir(e.path), true)
	if folder == nil {
		return // its path is a loop of links
	}
	name, added := path.Base(e.path), &node{content: e.content}
	old := folder.children[name]
	switch e.kind {
	case folderEntry:
		if old != nil && old.children != nil {
			return
		}
		added = newFolder()
	case symbolicLink:
		added.link = e.link
	case hardLink:
		if dir, _ := t.find(path.Dir(absolute(e.link))); dir != nil {
			if original := dir.children[path.Base(e.link)]; original != nil {
				added.link, added.content = original.link, original.content
			}
		}
	case fileEntry:
	}
	if folder.children[name] = added; old == nil {
		t.nodes++
	}
}

// find follows links, which never lead out of the image. It gives nil if there is no such file.
func (t *tree) find(name string) (found *node, resolved string) { return t.follow(name, false) }

// follow can make folders of all that is missing on the way, as a layer need not list them.
func (t *tree) follow(name string, makeFolders bool) (*node, string) {
	trail, names := []*node{t.root}, []string{}
	ahead := strings.Split(name, "/")
	for links := 0; len(ahead) > 0; {
		here, step := trail[len(trail)-1], ahead[0]
		ahead = ahead[1:]
		switch next := here.children[step]; {
		case step == "" || step == "." || step == ".." && len(names) == 0:
		case step == "..":
			trail, names = trail[:len(trail)-1], names[:len(names)-1]
		case next != nil && next.link != "":
			if links++; links > mostLinks {
				return nil, ""
			}
			if path.IsAbs(next.link) {
				trail, names = trail[:1], names[:0]
			}
			ahead = append(strings.Split(next.link, "/"), ahead...)
		case makeFolders && (next == nil || next.children == nil):
			here.children[step] = newFolder()
			t.nodes++
			trail, names = append(trail, here.children[step]), append(names, step)
		case next == nil:
			return nil, ""
		default:
			trail, names = append(trail, next), append(names, step)
		}
	}
	return trail[len(trail)-1], "/" + strings.Join(names, "/")
}

// namesIn is sorted, and empty for what is no folder.
func (t *tree) namesIn(dir string) []string {
	if folder, _ := t.find(dir); folder != nil {
		return slices.Sorted(maps.Keys(folder.children))
	}
	return nil
}

// read gives empty content for a file of which nothing was kept.
func (t *tree) read(name string) content {
	if file, _ := t.find(name); file != nil && file.content != nil {
		return *file.content
	}
	return content{}
}

// walk visits in order the files that have content, and follows no link.
func (n *node) walk(names []string, visit func(name string, c *content)) {
	if n.content != nil {
		visit("/"+strings.Join(names, "/"), n.content)
	}
	for _, name := range slices.Sorted(maps.Keys(n.children)) {
		n.children[name].walk(append(names, name), visit)
	}
}
