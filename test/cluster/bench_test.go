//go:build linux && e2e

package cluster

import (
	"context"
	"fmt"
	"maps"
	"net/http"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"keelson.dev/keelson/test/rig"
)

const shared, overrides = 50, 200

// benchConfig has ten sysctls and a file. The second is a template, and those past the shared ones override the first on one host.
func benchConfig(i, value int) string {
	where, of, file := "", i, fmt.Sprintf(`"content": "%d\n"`, value)
	if i >= shared {
		where, of = fmt.Sprintf(`"nodeNames": ["n%d"],`, i), 2
	} else if i == 1 {
		file = `"template": "{{ .Node.Name }}\n"`
	}
	var sysctls []string
	for j := range 10 {
		sysctls = append(sysctls, fmt.Sprintf(`"vm.c%d_%d": %d`, of, j, value+i))
	}
	return fmt.Sprintf(`{"apiVersion": "keelson.dev/v1", "kind": "NodeConfig", "metadata": {"name": "c%d"}, "spec": {%s "sysctls": {%s}, "files": [{"path": "/srv/c%[1]d", %[4]s}]}}`,
		i, where, strings.Join(sysctls, ","), file)
}

// TestFleetFigures is part of make bench. It prints times, and fails only on what does not depend on them.
func TestFleetFigures(t *testing.T) {
	for _, size := range []int{500, 5000} {
		t.Run(fmt.Sprint(size, " nodes"), func(t *testing.T) {
			run(t, func(c cluster) { (&simulated{cluster: c, size: size}).measure() }, "../../bin/keelson", "../../bin/keelson-controller")
		})
	}
}

func (f *simulated) measure() {
	f.Setenv("PATH", "/work/bin:"+os.Getenv("PATH"))
	running, stopAgents := context.WithCancel(f.Context())
	defer stopAgents()
	f.policy("all", "strategy: AllAtOnce, maxUnavailable: 100%")
	f.populate(running)
	sideBySide(shared+overrides, func(i int) { f.send(http.MethodPost, "/apis/keelson.dev/v1/nodeconfigs", benchConfig(i, 1)) })
	stop, began := f.controller(), time.Now()
	f.await(func() bool { return f.reported.Load() >= int64(f.size) })
	f.Logf("every node joins: %.1f s", time.Since(began).Seconds())
	f.quiet()

	beating := make(chan struct{})
	go func() { f.heartbeats(running); close(beating) }()
	reached := f.changeAll()
	f.idle()
	f.changeOne()
	f.commands()
	f.Logf("the controller's peak: %d MiB", f.process("^keelson-controller ").KiB("VmHWM")>>10)

	stop(os.Interrupt)
	before := f.writes()
	stop = f.controller()
	f.await(func() bool { return f.Sh("grep -c 'Starting workers.*controller=fleet' controller.log") == "2" })
	time.Sleep(10 * time.Second)
	before["events"] += 2 // One leader stops, and the next starts.
	f.Equal("writes after a restart", f.writesSince(before), "")
	f.Logf("its peak after a restart: %d MiB", f.process("^keelson-controller ").KiB("VmHWM")>>10)
	stop(os.Interrupt)
	stopAgents()
	<-beating

	time.Sleep(3 * time.Second)
	began = time.Now()
	sideBySide(f.size, func(i int) {
		f.send(http.MethodPatch, fmt.Sprint("/apis/keelson.dev/v1/nodestates/n", i), `{"spec": {"attempt": 1}}`)
		f.send(http.MethodPatch, fmt.Sprintf("/apis/keelson.dev/v1/nodestates/n%d/status", i), `{"status": {"repairs": 1}}`)
	})
	f.Logf("two bare writes a node: %.1f s, and the change took %.2f times that", time.Since(began).Seconds(), reached.Seconds()/time.Since(began).Seconds())
}

func (f *simulated) await(done func() bool) {
	f.Helper()
	for end := time.Now().Add(15 * time.Minute); !done(); time.Sleep(20 * time.Millisecond) {
		if time.Now().After(end) || f.Failed() {
			f.Fatalf("stuck at %d applied and %d reported:\n%s", f.applied.Load(), f.reported.Load(), f.Sh("keelson fleet status | head"))
		}
	}
}

// quiet waits until nothing has been written for longer than an unused revision is kept.
func (f *simulated) quiet() {
	f.await(func() bool {
		before := f.writes()
		time.Sleep(6 * time.Second)
		return f.writesSince(before) == ""
	})
}

func (f *simulated) process(pattern string) rig.Process {
	return f.Process(f.Sh("pgrep -of '" + pattern + "'"))
}

func (f *simulated) changeAll() (reached time.Duration) {
	parts := map[string]rig.Process{
		"API server": f.process("kube-apiserver"), "etcd": f.process("bin/etcd"), "controller": f.process("^keelson-controller "), "agents": f.Process("self"),
	}
	used, writes, all := map[string]time.Duration{}, f.writes(), f.reported.Load()+int64(f.size)
	for name, p := range parts {
		used[name] = p.CPU()
	}
	began := time.Now()
	f.send(http.MethodPatch, "/apis/keelson.dev/v1/nodeconfigs/c0", benchConfig(0, 2))
	f.await(func() bool { return f.applied.Load() >= all })
	reached = time.Since(began)
	f.await(func() bool { return f.reported.Load() >= all })
	for name, p := range parts {
		used[name] = (p.CPU() - used[name]).Round(100 * time.Millisecond)
	}
	f.Logf("a change is on every node: %.1f s, and reported: %.1f s; processor time: %v", reached.Seconds(), time.Since(began).Seconds(), used)
	f.quiet()
	f.Log("its writes:", f.writesSince(writes))
	return reached
}

func (f *simulated) idle() {
	controller, writes := f.process("^keelson-controller "), f.writes()
	used := controller.CPU()
	time.Sleep(time.Minute)
	f.Logf("idle for a minute: %.2f%% of a core, %d MiB", 100*(controller.CPU()-used).Minutes(), controller.KiB("VmRSS")>>10)
	f.Equal("writes while idle", f.writesSince(writes), "")
}

func (f *simulated) changeOne() {
	const versions = `kubectl get --raw '/apis/keelson.dev/v1/nodestates?resourceVersion=0' | grep -oE '"name":"n[0-9]+","ownerReferences"[^]]*],"resourceVersion":"[0-9]+"' | sort`
	f.Sh(versions + " > before")
	want, began := f.applied.Load()+1, time.Now()
	f.send(http.MethodPatch, "/apis/keelson.dev/v1/nodeconfigs/c77", benchConfig(77, 2))
	f.await(func() bool { return f.applied.Load() >= want })
	f.Logf("a change for one host is on it: %.2f s", time.Since(began).Seconds())
	f.quiet()
	f.Expect("wc -l < before; "+versions+` | comm -13 before - | cut -d'"' -f4`, fmt.Sprint(f.size, "\nn77"))
}

func (f *simulated) commands() {
	var all []string
	for i := range shared + overrides {
		all = append(all, benchConfig(i, 1))
	}
	f.Write("every.yaml", strings.Join(all, "\n---\n"))
	f.Write("one.yaml", benchConfig(3, 2))
	f.Write("template.yaml", strings.Replace(benchConfig(1, 1), `}}\n`, `}}!\n`, 1))
	everyNode := fmt.Sprintf("Plan: %d of %[1]d nodes", f.size)
	for _, c := range [][2]string{{"status", "c99 "}, {"plan -f one.yaml", everyNode}, {"plan -f template.yaml", everyNode}, {"plan -f every.yaml --prune", everyNode}, {"explain n1", "c49 "}} {
		var times []time.Duration
		for range 3 {
			began := time.Now()
			f.Says("keelson fleet "+c[0]+" | tail -n 700", c[1])
			times = append(times, time.Since(began))
		}
		f.Logf("fleet %s: %.2f s", c[0], slices.Sorted(slices.Values(times))[1].Seconds())
	}
}

// writes returns the API server's own count by resource, less leases and kubelets' reports.
func (f *simulated) writes() map[string]int {
	counts := map[string]int{}
	line := regexp.MustCompile(`(?m)^apiserver_request_total{.*,resource="(\w+)".*subresource="(\w*)",verb="(?:POST|PUT|PATCH|APPLY|DELETE)".*} (\d+)$`)
	for _, m := range line.FindAllStringSubmatch(string(f.send(http.MethodGet, "/metrics", "")), -1) {
		if what := strings.TrimSuffix(m[1]+"/"+m[2], "/"); !slices.Contains([]string{"leases", "nodes/status", "serviceaccounts/token"}, what) {
			n, _ := strconv.Atoi(m[3])
			counts[what] += n
		}
	}
	return counts
}

func (f *simulated) writesSince(before map[string]int) (text string) {
	now := f.writes()
	for _, what := range slices.Sorted(maps.Keys(now)) {
		if now[what] > before[what] {
			text += fmt.Sprintf("%d %s; ", now[what]-before[what], what)
		}
	}
	return text
}
