//go:build linux

package ceph

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"strconv"
	"strings"
)

// CheckMonitors accepts addresses and host names, each with or without a port.
func CheckMonitors(monitors []string) error {
	if len(monitors) == 0 {
		return errors.New("monitors is required")
	}
	for _, monitor := range monitors {
		name, port := split(monitor)
		address, notAddress := netip.ParseAddr(name)
		_, notPort := strconv.ParseUint(port, 10, 16)
		if notPort != nil || address.Zone() != "" || notAddress != nil && !namePattern.MatchString(name) {
			return fmt.Errorf("monitor %q must be HOST, HOST:PORT or [ADDRESS]:PORT", monitor)
		}
	}
	return nil
}

func split(monitor string) (name, port string) {
	if name, port, err := net.SplitHostPort(monitor); err == nil {
		return name, port
	}
	if strings.HasPrefix(monitor, "[") && strings.HasSuffix(monitor, "]") {
		monitor = monitor[1 : len(monitor)-1]
	}
	return monitor, "6789"
}

// secondProtocol reports whether every monitor is given with that protocol's port.
func secondProtocol(monitors []string) bool {
	for _, monitor := range monitors {
		if _, port := split(monitor); port != "3300" {
			return false
		}
	}
	return true
}

// resolvable leaves out the monitors whose names are gone. Ceph refuses a whole list for one of them, and a volume's
// list cannot be edited.
func resolvable(ctx context.Context, monitors []string, lookUp func(context.Context, string) ([]string, error)) (found []string, err error) {
	for _, monitor := range monitors {
		name, _ := split(monitor)
		if _, failure := lookUp(ctx, name); failure == nil {
			found = append(found, monitor)
		} else if err == nil {
			err = fmt.Errorf("no monitor has an address: %w", failure)
		}
	}
	if len(found) == 0 {
		return nil, err
	}
	return found, nil
}
