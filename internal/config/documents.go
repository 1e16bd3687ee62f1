package config

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	v1 "keelson.dev/keelson/api/v1"
)

// Has reports whether the set holds the document with an id.
func (s *Set) Has(id string) bool {
	name, isConfig := strings.CutPrefix(id, KindNodeConfig+"/")
	return isConfig && s.Configs[name] != nil || id == AssignmentID && s.assignment != nil || s.Data[id] != nil
}

// Encode returns, by id, what a host must keep: every config's spec or its assignment, and the Secrets and ConfigMaps
// that a config refers to. Equal documents give equal bytes.
func (s *Set) Encode() (map[string][]byte, error) {
	values := map[string]any{}
	if s.assignment != nil {
		values[AssignmentID] = s.assignment
	}
	for _, config := range slices.AppendSeq(slices.Clone(s.former), maps.Values(s.Configs)) {
		if s.assignment == nil {
			values[DocumentID(KindNodeConfig, config.Name)] = config.Spec
		}
		for _, ref := range config.References() {
			if data, ok := s.Data[ref.ID()]; ok {
				values[ref.ID()] = data
			}
		}
	}
	documents := map[string][]byte{}
	for id, value := range values {
		var err error
		if documents[id], err = json.Marshal(value); err != nil {
			return nil, fmt.Errorf("encode %s: %w", id, err)
		}
	}
	return documents, nil
}

// Decode adds a document that Encode returned.
func (s *Set) Decode(id string, document []byte) error {
	name, isConfig := strings.CutPrefix(id, KindNodeConfig+"/")
	read := func(into any) error {
		if err := json.Unmarshal(document, into); err != nil {
			return fmt.Errorf("the stored %s cannot be read: %w", id, err)
		}
		return nil
	}
	switch {
	case id == AssignmentID:
		var assignment Assignment
		return cmp.Or(read(&assignment), s.assign(&assignment))
	case isConfig:
		var spec v1.NodeConfigSpec
		err := read(&spec)
		config, findings := Compile(name, &spec, s.kinds)
		s.Configs[name] = config
		return cmp.Or(err, findings.Err())
	}
	var data map[string][]byte
	err := read(&data)
	s.Data[id] = data
	return err
}
