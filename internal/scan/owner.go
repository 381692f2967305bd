package scan

import (
	"bytes"
	"encoding/json"
	"os"
	"path/filepath"
	"strings"

	"github.com/gpuwhy/gpuwhy/internal/report"
)

// Owners finds the conda or pip package that a file came with. The zero value is ready to use.
type Owners struct {
	byRoot map[string]map[string]*report.Owner // by environment, then by path within it
}

// Of returns nil for a file that no package claims.
func (o *Owners) Of(file report.File) *report.Owner {
	path, err := filepath.Abs(file.Path)
	if err != nil || file.Archive != "" {
		return nil
	}
	if resolved, err := filepath.EvalSymlinks(path); err == nil {
		path = resolved
	}
	var owner *report.Owner
	// The outermost claim wins: conda's Python packages carry pip's records too.
	for root := filepath.Dir(path); root != filepath.Dir(root); root = filepath.Dir(root) {
		if claim := o.claims(root)[filepath.ToSlash(path[len(root)+1:])]; claim != nil {
			owner = claim
		}
	}
	return owner
}

func (o *Owners) claims(root string) map[string]*report.Owner {
	claims, seen := o.byRoot[root]
	if seen {
		return claims
	}
	claims = map[string]*report.Owner{}
	if name := filepath.Base(root); name == "site-packages" || name == "dist-packages" {
		addPipClaims(claims, root)
	} else {
		addCondaClaims(claims, filepath.Join(root, "conda-meta"))
	}
	if o.byRoot == nil {
		o.byRoot = map[string]map[string]*report.Owner{}
	}
	o.byRoot[root] = claims
	return claims
}

func addCondaClaims(claims map[string]*report.Owner, metadata string) {
	entries, _ := os.ReadDir(metadata)
	for _, entry := range entries {
		var record struct {
			Name, Version string
			Files         []string
		}
		if !entry.Type().IsRegular() || filepath.Ext(entry.Name()) != ".json" {
			continue
		}
		if text, err := os.ReadFile(filepath.Join(metadata, entry.Name())); err != nil || json.Unmarshal(text, &record) != nil {
			continue
		}
		owner := &report.Owner{Manager: report.Conda, Name: record.Name, Version: record.Version}
		for _, file := range record.Files {
			claims[file] = owner
		}
	}
}

func addPipClaims(claims map[string]*report.Owner, sitePackages string) {
	entries, _ := os.ReadDir(sitePackages)
	for _, entry := range entries {
		stem, isRecord := strings.CutSuffix(entry.Name(), ".dist-info")
		if !isRecord {
			continue
		}
		name, version, _ := strings.Cut(stem, "-")
		owner := &report.Owner{Manager: report.Pip, Name: strings.ReplaceAll(name, "_", "-"), Version: version}
		if installer, _ := os.ReadFile(filepath.Join(sitePackages, entry.Name(), "INSTALLER")); string(bytes.TrimSpace(installer)) == "uv" {
			owner.Manager = report.UV
		}
		record, _ := os.ReadFile(filepath.Join(sitePackages, entry.Name(), "RECORD"))
		for line := range bytes.Lines(record) {
			file, _, _ := bytes.Cut(line, []byte(","))
			claims[string(file)] = owner
		}
	}
}
