package config

import (
	"encoding/json"
	"fmt"
	"strings"

	v1 "keelson.dev/keelson/api/v1"
)

// Has reports whether the set holds the document with an id.
func (s *Set) Has(id string) bool {
	name, isConfig := strings.CutPrefix(id, KindNodeConfig+"/")
	return isConfig && s.Configs[name] != nil || s.Data[id] != nil
}

// Encode returns, by id, what a host must keep: every config's spec, and the Secrets and ConfigMaps
// that a config refers to. Equal documents give equal bytes.
func (s *Set) Encode() (map[string][]byte, error) {
	values := map[string]any{}
	for name, config := range s.Configs {
		values[DocumentID(KindNodeConfig, name)] = config.Spec
		for id := range config.references {
			if data, ok := s.Data[id]; ok {
				values[id] = data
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
	var spec v1.NodeConfigSpec
	var data map[string][]byte
	var into any = &data
	if isConfig {
		into = &spec
	}
	if err := json.Unmarshal(document, into); err != nil {
		return fmt.Errorf("the stored %s cannot be read: %w", id, err)
	}
	if !isConfig {
		s.Data[id] = data
		return nil
	}
	config, findings := Compile(name, &spec, s.kinds)
	s.Configs[name] = config
	return findings.Err()
}
