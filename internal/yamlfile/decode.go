package yamlfile

import (
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v4"

	v1 "keelson.dev/keelson/api/v1"
	"keelson.dev/keelson/internal/finding"
)

// Ignored is the type of a field that may hold anything and is not read.
type Ignored struct{}

// Decoder fills Go values from nodes by their JSON field names. It goes on after a fault, and refuses
// every scalar that kubectl would read as something other than what was typed.
type Decoder struct {
	File *File
	// Secret keeps values out of the findings.
	Secret bool
	// Failed holds the paths that have a finding and were left unset.
	Failed map[string]bool

	fields map[reflect.Type]map[string][]int
}

// Decode fills the value that out points to.
func (d *Decoder) Decode(n *Node, out any) {
	d.Failed, d.fields = map[string]bool{}, map[reflect.Type]map[string][]int{}
	d.value(n, reflect.ValueOf(out).Elem(), nil)
}

func (d *Decoder) value(n *Node, v reflect.Value, at *Path) {
	n = Deref(n)
	if IsNull(n) || v.Type() == reflect.TypeFor[Ignored]() {
		return
	}
	if v.Type() == reflect.TypeFor[v1.JSON]() {
		v.SetString(string(v1.NewJSON(d.free(n, at))))
		return
	}
	mark := len(d.File.Findings)
	switch v.Kind() {
	case reflect.Pointer:
		v.Set(reflect.New(v.Type().Elem()))
		d.value(n, v.Elem(), at)
	case reflect.Struct:
		d.object(d.pairs(n, at), v, at)
	case reflect.Map:
		d.mapping(d.pairs(n, at), v, at)
	case reflect.Slice:
		elements := d.File.Elements(n)
		d.blame(mark, at)
		v.Set(reflect.MakeSlice(v.Type(), len(elements), len(elements)))
		for i, element := range elements {
			d.entry(element, v.Index(i), at.Index(i))
		}
	default:
		d.scalar(n, v)
		d.blame(mark, at)
	}
}

// blame names the field in the findings since mark.
func (d *Decoder) blame(mark int, at *Path) {
	for _, f := range d.File.Findings[mark:] {
		f.Field = at.String()
		if f.Severity == finding.Error {
			d.Failed[f.Field] = true
		}
	}
}

// pairs does not count a mapping as failed for a repeated key, because the rest of it is still read.
func (d *Decoder) pairs(n *Node, at *Path) []Pair {
	mark := len(d.File.Findings)
	pairs := d.File.Pairs(n)
	if d.blame(mark, at); len(d.File.Findings) > mark && n.Kind == yaml.MappingNode {
		delete(d.Failed, at.String())
	}
	return pairs
}

// entry decodes a member of a list or map, which unlike a field cannot be left empty.
func (d *Decoder) entry(n *Node, v reflect.Value, at *Path) {
	if IsNull(n) {
		d.File.Errorf(n, "has no value").Hintf(`give it one or remove it; empty text is written ""`)
		d.blame(len(d.File.Findings)-1, at)
	}
	d.value(n, v, at)
}

func (d *Decoder) object(pairs []Pair, v reflect.Value, at *Path) {
	fields := d.fieldsOf(v.Type())
	for _, p := range pairs {
		if index, ok := fields[p.Key.Value]; ok {
			d.value(p.Value, v.FieldByIndex(index), at.Field(p.Key.Value))
			continue
		}
		names := slices.Sorted(maps.Keys(fields))
		f := d.File.Errorf(p.Key, "unknown field %q", p.Key.Value)
		f.Field = at.String()
		f.Suggest(p.Key.Value, names)
		if meant := finding.Closest(p.Key.Value, names); meant != "" {
			d.Failed[at.Field(meant).String()] = true
		}
	}
}

func (d *Decoder) fieldsOf(t reflect.Type) map[string][]int {
	if d.fields[t] == nil {
		d.fields[t] = map[string][]int{}
		for _, field := range reflect.VisibleFields(t) {
			if name, _, _ := strings.Cut(field.Tag.Get("json"), ","); name != "" {
				d.fields[t][name] = field.Index
			}
		}
	}
	return d.fields[t]
}

func (d *Decoder) mapping(pairs []Pair, v reflect.Value, at *Path) {
	v.Set(reflect.MakeMapWithSize(v.Type(), len(pairs)))
	for _, p := range pairs {
		key, element := p.Key.Value, reflect.New(v.Type().Elem()).Elem()
		if decimal, _ := plainInteger(p.Key); TypeOf(p.Key) != String && decimal != key {
			d.File.Errorf(p.Key, "the key %s is read as %s", key, TypeOf(p.Key)).Hintf("write %q", key)
			d.blame(len(d.File.Findings)-1, at.Field(key))
		}
		d.entry(p.Value, element, at.Field(key))
		v.SetMapIndex(reflect.ValueOf(key), element)
	}
}

func (d *Decoder) scalar(n *Node, v reflect.Value) {
	if n.Kind != yaml.ScalarNode {
		d.File.Errorf(n, "want a single value, found %s", describe(n)).Hintf("put text that starts with { or [ in quotes")
		return
	}
	if TypeOf(n) == Tagged {
		d.File.Errorf(n, "tags are not supported").Hintf("remove it, or put text that starts with ! in quotes")
		return
	}
	switch v.Kind() {
	case reflect.Bool:
		value, _ := Boolean(n.Value)
		if TypeOf(n) != Bool {
			d.File.Errorf(n, "want a boolean, found %s", describe(n)).Hintf("write true or false, without quotes")
		}
		v.SetBool(value)
	case reflect.String:
		d.text(n, v)
	default:
		decimal, ok := plainInteger(n)
		value, err := strconv.ParseInt(decimal, 10, v.Type().Bits())
		if !ok || err != nil {
			d.File.Errorf(n, "want an integer of %d bits, found %q", v.Type().Bits(), n.Value).
				Hintf("write it in decimal, with no quotes and no leading zero")
			return
		}
		v.SetInt(value)
	}
}

func (d *Decoder) text(n *Node, v reflect.Value) {
	found := TypeOf(n)
	if found == String {
		v.SetString(n.Value)
		return
	}
	setting := v.Type() == reflect.TypeFor[v1.Setting]()
	decimal, plain := plainInteger(n)
	on, _ := Boolean(n.Value)
	switch {
	case plain && (setting || v.Type() == reflect.TypeFor[v1.Value]()):
		v.SetString(decimal)
		if _, err := strconv.ParseInt(decimal, 10, 64); err != nil {
			d.File.Findings.Warnf(d.File.Position(n), "a cluster refuses a bare integer over 63 bits").Hintf("write %q", n.Value)
		}
	case setting && found == Bool && on:
		v.SetString(string(v1.On))
	case setting && found == Bool:
		v.SetString(string(v1.Off))
	case d.Secret:
		d.File.Errorf(n, "without quotes the value is read as %s", found).Hintf("put it in quotes")
	case v.Type() == reflect.TypeFor[v1.Mode]():
		d.File.Errorf(n, "without quotes %s is read as a number, not as octal digits", n.Value).Hintf("write %s", rewriteMode(n.Value))
	case v.Type() == reflect.TypeFor[v1.Duration]():
		d.File.Errorf(n, "%s is not a length of time", n.Value).Hintf("give it a unit, as in 30s, 10m or 1h30m")
	case found == Int && decimal != n.Value:
		d.File.Errorf(n, "without quotes %s is read as the integer %s", n.Value, decimal).Hintf("write %q", n.Value)
	default:
		d.File.Errorf(n, "without quotes %s is read as %s", n.Value, found).Hintf("write %s", rewrite(n.Value, v.Type()))
	}
}

// rewriteMode allows for Kubernetes and Ignition, whose JSON has modes in decimal.
func rewriteMode(typed string) string {
	digits := strings.TrimPrefix(typed, "0o")
	octal := strconv.Quote(strings.Repeat("0", max(0, 4-len(digits))) + digits)
	number, err := strconv.Atoi(typed)
	switch {
	case err != nil || typed[0] == '0' || number < 0o10 || number > 0o777:
		return octal
	case strings.ContainsAny(typed, "89"):
		return fmt.Sprintf(`"%04o"`, number)
	}
	return fmt.Sprintf(`%s, or "%04o" if %s is decimal, as in Kubernetes' JSON`, octal, number, typed)
}

// rewrite returns what was most likely meant by a scalar that is not text.
func rewrite(typed string, into reflect.Type) string {
	if into == reflect.TypeFor[v1.Value]() {
		if number, err := strconv.ParseFloat(typed, 64); err == nil && strings.ContainsAny(typed, "eE") {
			return strconv.Quote(strconv.FormatFloat(number, 'f', -1, 64))
		} else if PlainType(typed) == Bool {
			return "1 or 0, or " + strconv.Quote(typed) + " for the word"
		}
	}
	return strconv.Quote(typed)
}
