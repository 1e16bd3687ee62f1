//go:build linux

package engine

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"keelson.dev/keelson/internal/config"
	"keelson.dev/keelson/internal/finding"
	"keelson.dev/keelson/internal/store"
)

// Edit is a change to what a host has been told.
type Edit struct {
	Command string
	// Add holds documents that replace the stored ones of the same name. Request adds the rest to it.
	Add *config.Set
	// Remove names configs to drop, and Prune drops all that are not in Add.
	Remove []string
	Prune  bool
	// NodeName and Labels say who the host is. Left empty and nil, they stay as they were last given.
	NodeName string
	Labels   map[string]string
}

func (s *Session) inputs() store.Inputs { return *cmp.Or(s.State.Applied.Inputs, new(store.Inputs)) }

// Configs lists the names of the stored configs.
func (s *Session) Configs() []string {
	var names []string
	for id := range s.inputs().Documents {
		if name, ok := strings.CutPrefix(id, config.DocumentID(config.KindNodeConfig, "")); ok {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return names
}

// Request layers the stored documents, as edited, for this host.
func (s *Session) Request(edit Edit) (Request, error) {
	inputs, set := s.inputs(), cmp.Or(edit.Add, s.newSet())
	request := Request{Command: edit.Command, Inputs: &inputs, Previous: s.State.Applied.ID, Enforce: map[string]bool{}}
	for name := range set.Configs {
		request.Enforce[name] = true
	}
	stored := maps.Clone(inputs.Documents)
	for _, name := range edit.Remove {
		if !slices.Contains(s.Configs(), name) {
			return request, unknownConfig(name, s.Configs())
		}
	}
	for _, name := range s.Configs() {
		if edit.Prune || slices.Contains(edit.Remove, name) {
			delete(stored, config.DocumentID(config.KindNodeConfig, name))
		}
	}
	if edit.NodeName != "" || !inputs.Named {
		inputs.NodeName, inputs.Named = config.NewNode(edit.NodeName, nil).Name, edit.NodeName != ""
	}
	if edit.Labels != nil {
		inputs.Labels = edit.Labels
	}
	var err error
	if request.Desired, err = s.layer(set, stored, inputs); err != nil {
		return request, err
	}
	request.Documents, err = set.Encode()
	inputs.Documents = map[string]string{}
	for id, document := range request.Documents {
		inputs.Documents[id] = store.Digest(document)
	}
	return request, err
}

func unknownConfig(name string, known []string) error {
	var findings finding.List
	findings.Errorf(finding.Position{}, "no config named %q is applied on this host", name).Suggest(name, known)
	return findings
}

// Current returns the request that the host was last brought to.
func (s *Session) Current() (Request, error) {
	desired, err := s.layer(s.newSet(), s.inputs().Documents, s.inputs())
	return Request{Desired: desired}, err
}

// Rollback returns the request that leads back to a revision, or with 0 to the one before the present.
func (s *Session) Rollback(to int) (Request, error) {
	if s.State.Applied.ID == 0 || to == 0 && s.State.Applied.Previous == 0 && len(s.Configs()) == 0 {
		return Request{}, errors.New("there is nothing to roll back to")
	}
	revision := store.Entry{Inputs: &store.Inputs{}}
	command := "rollback to the unmanaged host"
	if to = cmp.Or(to, s.State.Applied.Previous); to != 0 {
		var err error
		if revision, err = s.Store.Entry(to); err != nil {
			return Request{}, err
		}
		if command = fmt.Sprint("rollback to ", to); revision.Inputs == nil {
			return Request{}, fmt.Errorf("transaction %d did not change the configs: pick one that keelson history marks as a revision", to)
		}
	}
	desired, err := s.layer(s.newSet(), revision.Inputs.Documents, *revision.Inputs)
	return Request{Desired: desired, Command: command, Inputs: revision.Inputs, Previous: revision.Previous}, err
}

func (s *Session) newSet() *config.Set { return config.NewSet(s.configKinds) }

// layer adds to a set the stored documents that it lacks, and layers it.
func (s *Session) layer(set *config.Set, stored map[string]string, inputs store.Inputs) (*config.Desired, error) {
	for id, digest := range stored {
		if set.Has(id) {
			continue
		}
		document, err := s.Store.Blob(digest)
		if err != nil {
			return nil, fmt.Errorf("the stored %s is lost, so apply it again: %w", id, err)
		}
		if err := set.Decode(id, document); err != nil {
			return nil, err
		}
	}
	return set.Desired(config.NewNode(inputs.NodeName, inputs.Labels))
}
