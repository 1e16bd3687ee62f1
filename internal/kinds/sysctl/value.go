package sysctl

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// format is how the kernel reads a key's value.
type format int

const (
	numbers format = iota // or text, where it is not made of numbers
	text
	ranges  // 1,5-9
	cpuMask // ff,ffffffff
)

// canonical spells a value so that two spellings which the kernel reads alike are equal.
func canonical(key, value string) string {
	switch formatOf(key) {
	case text:
	case ranges:
		return canonicalRanges(value)
	case cpuMask:
		return cmp.Or(strings.TrimLeft(strings.ToLower(value), "0,"), "0")
	case numbers:
		if fields, ok := integers(value); ok {
			return strings.Join(fields, " ")
		}
	}
	return value
}

// integers reads a list as the kernel does: 0x starts hexadecimal, and 0 octal.
func integers(value string) ([]string, bool) {
	fields := strings.Fields(value)
	for i, field := range fields {
		digits, negative := strings.CutPrefix(strings.ToLower(field), "-")
		n, err := strconv.ParseUint(digits, 0, 64)
		if err != nil || strings.ContainsAny(digits, "_o") || strings.HasPrefix(digits, "0b") {
			return nil, false
		}
		if fields[i] = strconv.FormatUint(n, 10); negative && n != 0 {
			fields[i] = "-" + fields[i]
		}
	}
	return fields, len(fields) > 0
}

func canonicalRanges(value string) string {
	var spans [][2]int
	for part := range strings.SplitSeq(value, ",") {
		from, to, _ := strings.Cut(strings.TrimSpace(part), "-")
		low, errLow := strconv.Atoi(from)
		high, errHigh := strconv.Atoi(cmp.Or(to, from))
		if errLow != nil || errHigh != nil || low > high {
			return value
		}
		spans = append(spans, [2]int{low, high})
	}
	slices.SortFunc(spans, func(a, b [2]int) int { return cmp.Compare(a[0], b[0]) })
	var parts []string
	for i := 0; i < len(spans); {
		low, high := spans[i][0], spans[i][1]
		for i++; i < len(spans) && spans[i][0] <= high+1; i++ {
			high = max(high, spans[i][1])
		}
		if low == high {
			parts = append(parts, strconv.Itoa(low))
		} else {
			parts = append(parts, fmt.Sprintf("%d-%d", low, high))
		}
	}
	return strings.Join(parts, ",")
}

// complete returns what a key holds after want is written over have: a list of numbers that is
// shorter than the key's leaves the rest as they are.
func complete(key, want, have string) string {
	wanted, ok := integers(want)
	if held, _ := integers(have); ok && formatOf(key) == numbers && len(held) > len(wanted) {
		return strings.Join(append(wanted, held[len(wanted):]...), " ")
	}
	return want
}
