package yamlfile

import (
	"math/big"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v4"
)

// Type is what kubectl and Helm, which read YAML 1.1, take a scalar for.
type Type string

// The types, named as messages name them.
const (
	String Type = "text"
	Null   Type = "nothing"
	Bool   Type = "a boolean"
	Int    Type = "an integer"
	Float  Type = "a decimal number"
	Tagged Type = "a tagged value"
)

// TypeOf returns the type of a scalar node.
func TypeOf(n *Node) Type {
	switch {
	case n.Style&yaml.TaggedStyle != 0 && n.Tag != "!!str":
		return Tagged
	case n.Style != 0:
		return String
	}
	return PlainType(n.Value)
}

// PlainType returns the type of text that is written without quotes.
func PlainType(text string) Type {
	switch text {
	case "", "~", "null", "Null", "NULL":
		return Null
	case ".nan", ".NaN", ".NAN", ".inf", ".Inf", ".INF", "+.inf", "+.Inf", "+.INF", "-.inf", "-.Inf", "-.INF":
		return Float
	}
	if _, ok := Boolean(text); ok {
		return Bool
	}
	if !strings.ContainsAny(text[:1], "+-.0123456789") {
		return String
	}
	if _, ok := Integer(text); ok {
		return Int
	}
	if text[0] != '.' {
		text = strings.ReplaceAll(text, "_", "")
	}
	if _, err := strconv.ParseFloat(text, 64); err == nil && strings.Trim(text, "+-._eE0123456789") == "" {
		return Float
	}
	return String
}

// Boolean reads the words that YAML 1.1 takes for true and false.
func Boolean(text string) (value, ok bool) {
	switch text {
	case "y", "Y", "yes", "Yes", "YES", "true", "True", "TRUE", "on", "On", "ON":
		return true, true
	case "n", "N", "no", "No", "NO", "false", "False", "FALSE", "off", "Off", "OFF":
		return false, true
	}
	return false, false
}

// Integer reads a YAML 1.1 integer that fits 64 bits, in any base.
func Integer(text string) (*big.Int, bool) {
	text = strings.ReplaceAll(text, "_", "")
	if n, err := strconv.ParseInt(text, 0, 64); err == nil {
		return big.NewInt(n), true
	}
	n, err := strconv.ParseUint(text, 0, 64)
	return new(big.Int).SetUint64(n), err == nil
}

// plainInteger returns the decimal form of an integer that no reader could mistake: one typed in
// decimal with no leading zero, or in hexadecimal.
func plainInteger(n *Node) (string, bool) {
	if TypeOf(n) != Int {
		return "", false
	}
	value, _ := Integer(n.Value)
	decimal := value.String()
	return decimal, decimal == strings.TrimPrefix(n.Value, "+") || strings.HasPrefix(strings.ToLower(n.Value), "0x")
}
