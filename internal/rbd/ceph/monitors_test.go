//go:build linux

package ceph

import (
	"context"
	"fmt"
	"strings"
	"testing"
)

func TestAMonitorWhoseNameIsGoneIsLeftOut(t *testing.T) {
	lookUp := func(_ context.Context, name string) ([]string, error) {
		if name != "mon" && name != "fd00::3" {
			return nil, fmt.Errorf("lookup %s: no such host", name)
		}
		return []string{"fd00::3"}, nil
	}
	for monitors, want := range map[string]string{
		"gone,mon:3300,[fd00::3],fd00::3": "[mon:3300 [fd00::3] fd00::3] <nil>",
		"mon,gone:6789":                   "[mon] <nil>",
		"gone:6789,lost":                  "[] no monitor has an address: lookup gone: no such host",
	} {
		if got := fmt.Sprint(resolvable(t.Context(), strings.Split(monitors, ","), lookUp)); got != want {
			t.Errorf("%s: got %s, want %s", monitors, got, want)
		}
	}
}

func TestOnlyThePortChoosesTheSecondProtocol(t *testing.T) {
	for monitors, want := range map[string]bool{
		"mon:3300,[fd00::3]:3300": true,
		"mon:3300,other:6789":     false,
		"mon":                     false,
		"fd00::3300":              false,
	} {
		if got := secondProtocol(strings.Split(monitors, ",")); got != want {
			t.Errorf("%s: got %t, want %t", monitors, got, want)
		}
	}
}
