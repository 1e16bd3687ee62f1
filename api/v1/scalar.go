package v1

import (
	"encoding/json"
	"fmt"
)

// Value is written as a string, or as an integer of any size.
type Value string

// UnmarshalJSON keeps a number's digits, which a float would round.
func (v *Value) UnmarshalJSON(data []byte) error {
	var number json.Number
	if len(data) > 0 && data[0] == '"' {
		return json.Unmarshal(data, (*string)(v))
	}
	if err := json.Unmarshal(data, &number); err != nil {
		return fmt.Errorf("want a string or an integer: %w", err)
	}
	*v = Value(number)
	return nil
}

// Setting is written as an integer, or as on or off.
type Setting string

// The two positions of a Setting that is a switch.
const (
	On  Setting = "on"
	Off Setting = "off"
)

// UnmarshalJSON takes booleans too, because kubectl turns a bare on or off into one.
func (s *Setting) UnmarshalJSON(data []byte) error {
	switch string(data) {
	case "true":
		*s = On
	case "false":
		*s = Off
	default:
		return (*Value)(s).UnmarshalJSON(data)
	}
	return nil
}

// Mode is a file mode as three or four octal digits, in quotes: "0644", "4755".
type Mode string
