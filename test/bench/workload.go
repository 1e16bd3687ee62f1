//go:build linux

package main

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"

	"keelson.dev/keelson/test/sandbox"
)

// sysctls are 50 keys under net.ipv4, each with a value other than the kernel's default.
const sysctls = `fwmark_reflect=1 icmp_echo_ignore_all=1 icmp_echo_ignore_broadcasts=0 icmp_errors_use_inbound_ifaddr=1
icmp_ignore_bogus_error_responses=0 icmp_ratelimit=500 icmp_ratemask=6169 igmp_max_memberships=40 igmp_max_msf=20 igmp_qrv=3
ip_default_ttl=65 ip_dynaddr=1 ip_forward_use_pmtu=1 ip_no_pmtu_disc=1 ip_nonlocal_bind=1 ip_unprivileged_port_start=1000
ipfrag_max_dist=128 ipfrag_time=20 tcp_abort_on_overflow=1 tcp_app_win=30 tcp_autocorking=0 tcp_base_mss=1200 tcp_dsack=0
tcp_early_retrans=2 tcp_ecn=1 tcp_ecn_fallback=0 tcp_fin_timeout=30 tcp_frto=0 tcp_fwmark_accept=1 tcp_keepalive_intvl=30
tcp_keepalive_probes=5 tcp_keepalive_time=600 tcp_max_reordering=200 tcp_max_syn_backlog=5000 tcp_max_tw_buckets=100000
tcp_min_tso_segs=4 tcp_mtu_probing=1 tcp_no_metrics_save=1 tcp_notsent_lowat=16384 tcp_orphan_retries=2 tcp_probe_interval=300
tcp_probe_threshold=16 tcp_reordering=4 tcp_retries1=4 tcp_retries2=8 tcp_rfc1337=1 tcp_slow_start_after_idle=0
tcp_syn_retries=3 tcp_synack_retries=3 tcp_tw_reuse=1`

const (
	sysctlDir   = "/proc/sys/net/ipv4/"
	directories = 20
)

// workload is files of 200 bytes, with a mode and an owner, in 20 directories, and the sysctls.
type workload struct {
	files int
	// dir is new for each run, so that no tool meets what another has left.
	dir string
}

// owner is not root, where there is another user, so that chown has work to do.
func owner() (name string, id uint32) {
	if sandbox.HasOtherUsers() {
		return "daemon", 1
	}
	return "root", 0
}

func (w workload) directory(i int) string {
	return fmt.Sprintf("%s/target/d%02d", w.dir, i%directories)
}
func (w workload) file(i int) string { return fmt.Sprintf("%s/f%06d.conf", w.directory(i), i) }

// line is a file's content, less its final newline.
func line(i int) string { return fmt.Sprintf("managed-file-%06d-%s", i, strings.Repeat("x", 179)) }

// render writes the workload in one tool's language. The formats take a directory; a file, its content and
// its owner; and a key and its value.
func (w workload) render(directory, file, between, sysctl string) string {
	var text strings.Builder
	name, _ := owner()
	for i := 0; i < directories && directory != ""; i++ {
		fmt.Fprintf(&text, directory+"\n", w.directory(i))
	}
	for i := 0; i < w.files && file != ""; i++ {
		fmt.Fprintf(&text, file+"\n", w.file(i), line(i), name)
	}
	text.WriteString(between)
	for setting := range strings.FieldsSeq(sysctls) {
		if key, value, _ := strings.Cut(setting, "="); sysctl != "" {
			fmt.Fprintf(&text, sysctl+"\n", key, value)
		}
	}
	return text.String()
}

// tool writes its inputs, and returns the commands that together apply them.
type tool struct {
	name    string
	prepare func(w workload) ([][]string, error)
}

func keelson(w workload) ([][]string, error) {
	input := w.dir + "/site.yaml"
	text := "apiVersion: keelson.dev/v1\nkind: NodeConfig\nmetadata: {name: workload}\nspec:\n  files:\n" + w.render(
		`  - {path: %s, type: Directory, mode: "0755"}`,
		`  - {path: %[1]s, mode: "0640", owner: %[3]s, group: %[3]s, content: "%[2]s\n"}`,
		"  sysctls:\n", "    net.ipv4.%s: %s")
	return [][]string{{"keelson", "apply", "-f", input, "--state-dir", w.dir + "/state"}}, os.WriteFile(input, []byte(text), 0o644)
}

// cfengine uses no standard library and writes sysctls directly, which is its fastest form.
func cfengine(w workload) ([][]string, error) {
	name, _ := owner()
	text := `body common control { bundlesequence => { "main" }; }
body perms dir_perms { mode => "0755"; rxdirs => "false"; }
body perms file_perms { mode => "0640"; owners => { "` + name + `" }; groups => { "` + name + `" }; rxdirs => "false"; }
bundle agent main {
files:
` + w.render(
		`  "%s/." create => "true", perms => dir_perms;`,
		`  "%[1]s" create => "true", perms => file_perms, content => "%[2]s$(const.n)";`,
		"", `  "`+sysctlDir+`%s" content => "%s$(const.n)";`) + "}\n"
	checker, err := exec.LookPath("cf-promises")
	return [][]string{{"cf-agent", "-K"}}, errors.Join(err,
		os.Setenv("CFENGINE_TEST_OVERRIDE_WORKDIR", w.dir),
		os.Mkdir(w.dir+"/bin", 0o700), os.Symlink(checker, w.dir+"/bin/cf-promises"),
		os.Mkdir(w.dir+"/inputs", 0o700), os.WriteFile(w.dir+"/inputs/promises.cf", []byte(text), 0o600))
}

// systemd has one line type that repairs content, and it rewrites every file on every run.
func systemd(w workload) ([][]string, error) {
	files, keys := w.dir+"/tmpfiles.conf", w.dir+"/sysctl.conf"
	return [][]string{{"systemd-tmpfiles", "--create", files}, {"/lib/systemd/systemd-sysctl", keys}}, errors.Join(
		os.WriteFile(files, []byte(w.render("d %s 0755 - - -", `f+ %[1]s 0640 %[3]s %[3]s - %[2]s\n`, "", "")), 0o644),
		os.WriteFile(keys, []byte(w.render("", "", "", "net.ipv4.%s = %s")), 0o644))
}

// check makes sure that a tool has done the whole job.
func (w workload) check() error {
	_, id := owner()
	for i := range w.files {
		var st syscall.Stat_t
		content, err := os.ReadFile(w.file(i))
		if err = errors.Join(err, syscall.Stat(w.file(i), &st)); err != nil {
			return err
		}
		if string(content) != line(i)+"\n" || st.Mode&0o7777 != 0o640 || st.Uid != id || st.Gid != id {
			return fmt.Errorf("%s is not as declared", w.file(i))
		}
	}
	for setting := range strings.FieldsSeq(sysctls) {
		key, value, _ := strings.Cut(setting, "=")
		if have, _ := os.ReadFile(sysctlDir + key); string(have) != value+"\n" {
			return fmt.Errorf("%s is %q and not %s", key, have, value)
		}
	}
	return nil
}

// host puts the sandbox back as it was between runs.
type host struct {
	defaults map[string][]byte
	runs     int
}

func newHost() (h *host, err error) {
	h = &host{defaults: map[string][]byte{}}
	for setting := range strings.FieldsSeq(sysctls) {
		if key, _, _ := strings.Cut(setting, "="); err == nil {
			h.defaults[key], err = os.ReadFile(sysctlDir + key)
		}
	}
	return h, err
}

// fresh returns a workload that has never been applied. Earlier ones stay, because ext4 is slow to
// make files where others were removed moments ago.
func (h *host) fresh(files int) (workload, error) {
	h.runs++
	w := workload{files, fmt.Sprint("/srv/run", h.runs)}
	err := errors.Join(os.MkdirAll(filepath.Join(w.dir, "target"), 0o755), os.RemoveAll("/etc/sysctl.d"), os.Mkdir("/etc/sysctl.d", 0o755))
	for key, value := range h.defaults {
		err = errors.Join(err, os.WriteFile(sysctlDir+key, value, 0))
	}
	return w, err
}
