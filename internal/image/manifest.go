package image

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"strings"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/types"

	"github.com/gpuwhy/gpuwhy/internal/phrase"
)

const (
	layoutMarker   = "oci-layout"
	layoutIndex    = "index.json"
	dockerManifest = "manifest.json"
)

// offer is one image for one platform. Its manifest is fetched only if it is chosen, or if nothing else tells the platform.
type offer struct {
	name     string
	group    string // is the same for the platforms of one image
	platform *v1.Platform
	manifest part

	// These are filled by load.
	id     string
	config configuration
	layers []part
	others []string // platforms
}

// configuration leaves out the history, whose commands may hold secrets.
type configuration struct {
	v1.Platform
	Config v1.Config `json:"config"`
}

func partOf(d v1.Descriptor) part {
	return part{name: "blobs/" + d.Digest.Algorithm + "/" + d.Digest.Hex, size: d.Size}
}

func decode[T any](r *reading, p part) (document T, text []byte, err error) {
	blob, err := r.source.open(p)
	if err != nil {
		return document, nil, err
	}
	defer blob.Close()
	if text, err = io.ReadAll(io.LimitReader(blob, largestDocument+1)); err != nil {
		return document, nil, err
	}
	if len(text) > largestDocument {
		return document, nil, fmt.Errorf("%s is larger than %s, the limit for a manifest or configuration", p.name, phrase.Limit(largestDocument))
	}
	if err := json.Unmarshal(text, &document); err != nil {
		return document, nil, fmt.Errorf("%s is damaged: %w", p.name, err)
	}
	return document, text, r.memory.keep(len(text))
}

// localOffers prefers the index to the list that docker save writes beside it, which has only one platform.
func (r *reading) localOffers() ([]*offer, error) {
	if r.source.has(part{name: layoutMarker}) && r.source.has(part{name: layoutIndex}) {
		index, _, err := decode[v1.IndexManifest](r, part{name: layoutIndex})
		if err != nil {
			return nil, err
		}
		if len(index.Manifests) > 0 || !r.source.has(part{name: dockerManifest}) {
			return r.offersIn(index.Manifests, offer{})
		}
	}
	return r.dockerOffers()
}

func (r *reading) dockerOffers() (offers []*offer, err error) {
	saved, _, err := decode[[]struct {
		Config           string
		RepoTags, Layers []string
	}](r, part{name: dockerManifest})
	if err != nil || len(saved) == 0 || saved[0].Config == "" {
		return nil, ErrNotImage // many programs have a file of that name
	}
	if len(saved) > mostManifests {
		return nil, errTooManyManifests
	}
	for _, s := range saved {
		o := &offer{name: cmp.Or(s.RepoTags...), group: s.Config}
		for _, name := range s.Layers {
			o.layers = append(o.layers, part{name: absolute(name)[1:]})
		}
		if err := r.configure(o, part{name: absolute(s.Config)[1:]}); err != nil {
			return nil, err
		}
		offers = append(offers, o)
	}
	return offers, nil
}

var errTooManyManifests = fmt.Errorf("it has more than %d manifests", mostManifests)

// offersIn passes over attestations, and over the platforms that an index names but that were not saved with it.
func (r *reading) offersIn(descriptors []v1.Descriptor, parent offer) (offers []*offer, err error) {
	for _, d := range descriptors {
		if r.visited++; r.visited > mostManifests {
			return nil, errTooManyManifests
		}
		o := &offer{name: cmp.Or(parent.name, d.Annotations["io.containerd.image.name"], d.Annotations["org.opencontainers.image.ref.name"]), platform: d.Platform, manifest: partOf(d)}
		o.group, o.manifest.isManifest = cmp.Or(o.name, parent.group), true
		switch {
		case d.Platform != nil && d.Platform.OS == "unknown" || !r.source.has(o.manifest):
		case d.MediaType.IsIndex():
			index, _, err := decode[v1.IndexManifest](r, o.manifest)
			if err != nil {
				return nil, err
			}
			o.group = cmp.Or(o.group, o.manifest.name)
			inner, err := r.offersIn(index.Manifests, *o)
			if err != nil {
				return nil, err
			}
			offers = append(offers, inner...)
		case d.MediaType.IsImage():
			offers = append(offers, o)
		}
	}
	return offers, nil
}

// load reports false for a manifest of something else, such as a signature or a chart.
func (r *reading) load(o *offer) (isImage bool, err error) {
	if o.id != "" {
		return true, nil
	}
	manifest, _, err := decode[v1.Manifest](r, o.manifest)
	if kind := manifest.Config.MediaType; err != nil || kind != types.OCIConfigJSON && kind != types.DockerConfigJSON {
		return false, err
	}
	for _, d := range manifest.Layers {
		if !strings.Contains(string(d.MediaType), "tar") {
			return false, nil
		}
		o.layers = append(o.layers, partOf(d))
	}
	return true, r.configure(o, partOf(manifest.Config))
}

func (r *reading) configure(o *offer, p part) error {
	if len(o.layers) > mostLayers {
		return fmt.Errorf("it has more than %s", phrase.Count(mostLayers, "layer"))
	}
	config, text, err := decode[configuration](r, p)
	if err != nil {
		return err
	}
	id, _, err := v1.SHA256(bytes.NewReader(text))
	o.id, o.config, o.platform = id.String(), config, cmp.Or(o.platform, &config.Platform)
	return err
}
