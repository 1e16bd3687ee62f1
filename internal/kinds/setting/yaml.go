package setting

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v4"
	kubeyaml "sigs.k8s.io/yaml"

	v1 "keelson.dev/keelson/api/v1"
)

// YAML is YAML as Kubernetes reads it, and JSON. A file stays in the one of the two that it is in.
type YAML struct{}

// Parse implements Format.
func (YAML) Parse(text string) (Tree, error) {
	data, err := kubeyaml.YAMLToJSON([]byte(text))
	if err != nil {
		return nil, err
	}
	tree, isMap := native(v1.JSON(data).Decode()).(Tree)
	if !isMap {
		return nil, errors.New("it holds no fields")
	}
	return tree, nil
}

// Render implements Format. Comments and order are kept.
func (f YAML) Render(model string, tree Tree) (string, error) {
	if json.Valid([]byte(model)) {
		data, err := json.MarshalIndent(tree, "", "  ")
		// kubelet reads JSON as YAML, which takes these only as escapes.
		escape := func(char string) string { return fmt.Sprintf(`\u%04x`, []rune(char)[0]) }
		text := regexp.MustCompile(`[\x7f-\x9f\x{fffe}\x{ffff}]`).ReplaceAllStringFunc(string(data), escape) + "\n"
		if _, unreadable := f.Parse(text); err == nil && unreadable != nil {
			err = fmt.Errorf("it could not be read back as YAML, which limits a key to 1,024 characters: %w", unreadable)
		}
		return text, err
	}
	var document yaml.Node
	old, err := f.Parse(model)
	if err == nil {
		err = yaml.Unmarshal([]byte(model), &document)
	}
	if err == nil {
		err = patchNode(document.Content[0], old, tree)
	}
	if err != nil {
		return "", err
	}
	data, err := yaml.Dump(&document, yaml.WithV3Defaults(), yaml.WithIndent(2), yaml.WithCompactSeqIndent(true), yaml.WithLineWidth(-1))
	if result, _ := f.Parse(string(data)); err != nil || v1.NewJSON(result) != v1.NewJSON(tree) {
		data, err = kubeyaml.Marshal(tree) // The model has anchors, through which one edit changed two places.
	}
	return string(data), err
}

// patchNode changes a mapping that holds old so that it holds tree.
func patchNode(mapping *yaml.Node, old, tree Tree) error {
	names := maps.Clone(old)
	maps.Copy(names, tree)
	for _, name := range slices.Sorted(maps.Keys(names)) {
		at := findKey(mapping, func(key string) bool { return key == name })
		if _, had := old[name]; had && at == len(mapping.Content) { // Kubernetes reads 010 as 8, and on as true.
			at = findKey(mapping, func(key string) bool { read, _ := YAML{}.Parse(key + ": 0"); return read[name] != nil })
		}
		value, stays := tree[name]
		switch there := at < len(mapping.Content); {
		case Get(old, name) == Get(tree, name), !stays && !there:
		case !stays:
			mapping.Content = slices.Delete(mapping.Content, at, at+2)
		case there && mapping.Content[at+1].Kind == yaml.MappingNode && len(Map(old, name)) > 0 && Map(tree, name) != nil:
			if err := patchNode(mapping.Content[at+1], Map(old, name), Map(tree, name)); err != nil {
				return err
			}
		default:
			pair, err := newPair(name, value)
			if err != nil {
				return err
			}
			if there {
				pair[1].LineComment = mapping.Content[at+1].LineComment
				mapping.Content[at+1] = pair[1]
			} else {
				mapping.Content = append(mapping.Content, pair...)
			}
		}
	}
	return nil
}

// findKey returns the place of the first key that fits, or the end.
func findKey(mapping *yaml.Node, fits func(key string) bool) (at int) {
	for at < len(mapping.Content) && !fits(mapping.Content[at].Value) {
		at += 2
	}
	return at
}

// newPair goes through Kubernetes' own encoder, which quotes what its decoder would misread.
func newPair(name string, value any) ([]*yaml.Node, error) {
	var document yaml.Node
	data, err := kubeyaml.Marshal(Tree{name: value})
	if err == nil {
		err = yaml.NewDecoder(strings.NewReader(string(data))).Decode(&document)
	}
	if err != nil {
		return nil, err
	}
	return document.Content[0].Content, nil
}
