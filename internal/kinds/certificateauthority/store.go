//go:build linux

package certificateauthority

import (
	"cmp"
	"context"
	"errors"
	"os"
	"path"
	"path/filepath"
	"strings"

	"keelson.dev/keelson/internal/host"
)

// store is a family's way of trusting certificates: a program makes a bundle, and more, from a folder of them.
type store struct {
	program, anchors, bundle string
	// links is where the program keeps a link to each anchor, if it does.
	links string
}

func findStore() (*store, error) {
	if _, err := host.Find("update-ca-trust"); err == nil && host.Exists("/etc/pki/ca-trust/source") {
		return &store{"update-ca-trust", "/etc/pki/ca-trust/source/anchors", "/etc/pki/ca-trust/extracted/pem/tls-ca-bundle.pem", ""}, nil
	}
	if _, err := host.Find("update-ca-certificates"); err == nil && host.Exists(debianConf) {
		return &store{"update-ca-certificates", "/usr/local/share/ca-certificates", "/etc/ssl/certs/ca-certificates.crt", "/etc/ssl/certs"}, nil
	}
	return nil, host.Lackingf("this host has the trust store of neither Debian nor Red Hat: install the package ca-certificates")
}

const debianConf = "/etc/ca-certificates.conf"

// Each certificate has a file of its own, because OpenSSL's hashed folder takes no bundles. It is named after its
// fingerprint, because update-ca-certificates hashes again only when the names change.
func (s *store) anchor(name, fingerprint string) string {
	return path.Join(s.anchors, "keelson_"+name+"_"+fingerprint+".crt")
}

func (s *store) link(anchor string) string {
	return path.Join(s.links, strings.TrimSuffix(path.Base(anchor), ".crt")+".pem")
}

// byName groups anchors, or links to them, by their item's name, which holds no underscore.
func byName(paths []string) map[string][]string {
	groups := map[string][]string{}
	for _, at := range paths {
		name := strings.Split(path.Base(at), "_")[1]
		groups[name] = append(groups[name], at)
	}
	return groups
}

// ownAnchors lists those of all of Keelson's items.
func (s *store) ownAnchors() []string {
	names, _ := filepath.Glob(s.anchor("*", "*")) // The pattern is valid.
	return names
}

// dangling lists the links to Keelson's anchors that are gone.
func (s *store) dangling() (links []string) {
	if s.links == "" {
		return nil
	}
	all, _ := filepath.Glob(s.link(s.anchor("*", "*")))
	for _, link := range all {
		if !host.Exists(link) {
			links = append(links, link)
		}
	}
	return links
}

// update makes the bundle again, durably.
func (s *store) update(ctx context.Context) error {
	command := host.Command{Program: s.program, Args: []string{"extract"}}
	if s.links != "" {
		// The program forgets a local certificate's links, and does not tell Java's store, unless it is deselected as
		// one of the distribution's would be. --fresh would leave every other one without links for a moment.
		conf, err := os.ReadFile(debianConf)
		command.Args, command.Stdin = []string{"--certsconf", "/proc/self/fd/0"}, string(conf)+"\n"
		for _, link := range s.dangling() {
			command.Stdin += "!" + strings.TrimSuffix(path.Base(link), ".pem") + ".crt\n"
		}
		// It appends to what a run that was killed has left.
		if left := os.Remove(s.bundle + ".new"); err != nil || left != nil && !host.Missing(left) {
			return cmp.Or(err, left)
		}
	}
	if _, err := command.Run(ctx); err != nil {
		return err
	}
	return errors.Join(s.rehash(ctx), syncPath(s.bundle), syncPath(path.Dir(s.bundle)))
}

func syncPath(name string) error {
	f, err := os.Open(name)
	if err != nil {
		return err
	}
	defer f.Close()
	return f.Sync()
}

// rehash finishes the work of a run that was killed between the links to the anchors and those to the links.
// update-ca-certificates then sees nothing to do.
func (s *store) rehash(ctx context.Context) error {
	if s.links == "" {
		return nil
	}
	hashed, stale := s.hashed()
	for _, link := range stale {
		if err := os.Remove(link); err != nil {
			return err
		}
	}
	complete := len(stale) == 0
	for _, anchor := range s.ownAnchors() {
		complete = complete && hashed[s.link(anchor)]
	}
	if complete {
		return nil
	}
	_, err := host.Run(ctx, "openssl", "rehash", s.links)
	return err
}

// hashed returns Keelson's links that have a link by their hash, and the links by hash that lead nowhere.
func (s *store) hashed() (hashed map[string]bool, stale []string) {
	hashed = map[string]bool{}
	all, _ := filepath.Glob(s.links + "/????????.[0-9]")
	for _, link := range all {
		if target, _ := os.Readlink(link); strings.HasPrefix(target, "keelson_") && host.Exists(link) {
			hashed[path.Join(s.links, target)] = true
		} else if strings.HasPrefix(target, "keelson_") {
			stale = append(stale, link)
		}
	}
	return hashed, stale
}
