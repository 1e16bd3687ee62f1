//go:build e2e && linux

// Package node measures the agent on the lab's real nodes. It prints figures, and fails only on what does not depend on time.
package node

import (
	"flag"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"keelson.dev/keelson/test/lab"
	"keelson.dev/keelson/test/rig"
)

var revisions = flag.Int("revisions", 1000, "how many revisions the agent goes through; each comes with ten repairs")

func TestMain(m *testing.M) { lab.Main(m) }

func TestNodeFigures(t *testing.T) {
	lab.Tell(t, []lab.Part{
		{Name: "load", Run: func(l lab.Lab) { l.Sh(lab.Load) }},
		{Name: "kinds", Run: kinds},
		{Name: "other commands", Run: others},
		{Name: "install", Run: func(l lab.Lab) {
			l.Sh(lab.Install)
			l.Policy("strategy: AllAtOnce, maxUnavailable: 100%")
		}},
		{Name: "Keelson", Run: keelson},
		{Name: "a shell DaemonSet", Run: daemonSet},
		{Name: "the agent", Run: footprint},
		{Name: "polling", Run: polling},
	}...)
}

// times returns the moments, from the start of kubectl apply, at which the cluster has an object and at which each node has a value.
// Nodes share this machine's clock.
func times(l lab.Lab, object string, value int) (stored time.Duration, live []time.Duration) {
	l.Write("poll", fmt.Sprintf(`exec 3<> <(:); until read v < /proc/sys/net/core/somaxconn; ((v == %d || SECONDS > 120)); do read -t 0.002 -u 3; done; ((v == %[1]d)) && echo $EPOCHREALTIME`, value))
	output := l.Sh(`for n in $(nodes); do on $n "$(<poll)" > $n.time & done
		"$LAB" exec bash -c 'exec 3< <(exec kubectl get ` + object + ` --watch-only -o name); watch=$!; sleep 1.5
			{ read -u 3; echo $EPOCHREALTIME; } & echo $EPOCHREALTIME; kubectl apply -f object.yaml >/dev/null; wait $!; kill $watch'
		wait; cat node?.time`)
	var moments []time.Duration
	for field := range strings.FieldsSeq(output) {
		seconds, err := strconv.ParseFloat(field, 64)
		if err != nil {
			l.Fatal(output)
		}
		moments = append(moments, time.Duration(seconds*1e9))
	}
	if len(moments) != 5 {
		l.Fatal("some node never got the value:", output)
	}
	for _, moment := range moments[2:] {
		live = append(live, moment-moments[0])
	}
	return moments[1] - moments[0], live
}

func median(times []time.Duration) time.Duration {
	return slices.Sorted(slices.Values(times))[len(times)/2].Round(time.Millisecond)
}

func keelson(l lab.Lab) {
	const quiet = 500 * time.Millisecond
	var afterQuiet, whole, last []time.Duration
	l.Declare("tuning", "sysctls: {net.core.somaxconn: 5000}")
	for i := range 21 {
		l.Reason("tuning", "Applied")
		l.Config("tuning", fmt.Sprintf("sysctls: {net.core.somaxconn: %d}", 5001+i))
		l.Sh("mv tuning.yaml object.yaml")
		stored, live := times(l, "nodeconfig/tuning", 5001+i)
		for _, at := range live {
			afterQuiet = append(afterQuiet, at-stored-quiet)
		}
		whole, last = append(whole, live...), append(last, slices.Max(live))
	}
	l.Logf("live on a node %s after the quiet period, and %s after kubectl apply began; on all three after %s", median(afterQuiet), median(whole), median(last))
	l.Declare("tuning", "{}")
	l.Reason("tuning", "Applied")
}

// shell rolls on every node at once, and ends at once when told to. Its image is on the nodes already.
const shell = `
{apiVersion: v1, kind: ConfigMap, metadata: {name: tuning}, data: {script: "sysctl -w net.core.somaxconn=%[1]d"}}
---
{apiVersion: apps/v1, kind: DaemonSet, metadata: {name: tuning}, spec: {selector: {matchLabels: {app: tuning}}, updateStrategy: {rollingUpdate: {maxUnavailable: 100%%}},
 template: {metadata: {labels: {app: tuning}, annotations: {checksum: "%[1]d"}}, spec: {hostNetwork: true, tolerations: [{operator: Exists}],
  volumes: [{name: script, configMap: {name: tuning}}], containers: [{name: main, image: "localhost/busybox:lab", securityContext: {privileged: true},
   volumeMounts: [{name: script, mountPath: /script}], command: [sh, -c, "trap exit TERM; sh /script/script; sleep 86400 & wait"]}]}}}}`

func daemonSet(l lab.Lab) {
	var whole, last []time.Duration
	l.Write("object.yaml", fmt.Sprintf(shell, 6000))
	l.Sh("kubectl apply -f object.yaml")
	for i := range 9 {
		l.Sh("kubectl rollout status daemonset/tuning")
		l.Write("object.yaml", fmt.Sprintf(shell, 6001+i))
		_, live := times(l, "configmap/tuning", 6001+i)
		whole, last = append(whole, live...), append(last, slices.Max(live))
	}
	l.Logf("live on a node %s after kubectl apply began; on all three after %s", median(whole), median(last))
	l.Sh("kubectl delete -f object.yaml")
}

// churn makes each revision, and once the node has committed it, overwrites ten files and waits until they are right again.
// Any sooner, the apply would put them right as it reads its changes back.
const churn = `exec 3<> <(:); root=$1; await() { until read v < $root/$1; [[ $v == "$2" ]]; do read -t 0.005 -u 3; ((SECONDS < end)) || exit 1; done; }
	for ((n = $2; n <= $3; n++)); do
		end=$((SECONDS + 60))
		kubectl patch nodeconfig many --type json -p "[{\"op\": \"replace\", \"path\": \"/spec/files/0/content\", \"value\": \"$n\"}]" >/dev/null || exit
		await srv/version $n
		while [ -e $root/var/lib/keelson/trial.json ]; do read -t 0.005 -u 3; ((SECONDS < end)) || exit 1; done
		for i in {0..9}; do echo drift > $root/srv/many/$((n * 10 % 900 + i)); done
		for i in {0..9}; do await srv/many/$((n * 10 % 900 + i)) managed; done
	done`

func footprint(l lab.Lab) {
	spec := "nodeNames: [node1]\nfiles:\n- {path: /srv/version, content: \"0\"}\n"
	for i := range 949 {
		spec += fmt.Sprintf("- {path: /srv/many/%d, content: \"managed\\n%s\\n\"}\n", i, strings.Repeat("x", 191))
	}
	spec += "sysctls:\n" + l.Sh(`on node1 'cd /proc/sys; for key in $(find net/ipv4 -maxdepth 1 -name "tcp_*" -perm -200 | grep -v -e key -e congestion -e ulp | sort | sed 50q); do echo "  $key: $(cat $key | xargs)"; done'`)
	l.Sh(lab.Install + " --set controller.quietPeriod=10ms")
	l.Declare("many", spec)
	l.Reason("many", "Applied")
	agent := firstAgent(l)
	idle(l, agent, "with 1,000 items")
	l.Write("churn", churn)
	for _, span := range [][2]int{{1, *revisions / 10}, {*revisions/10 + 1, *revisions}} {
		l.Sh(fmt.Sprintf(`"$LAB" exec bash churn /proc/$(<agent.pid)/root %d %d`, span[0], span[1]))
		l.Reason("many", "Applied")
		l.Within(time.Minute, "kubectl get nodestate node1 -o jsonpath={.status.repairs}", strconv.Itoa(10*span[1]))
		idle(l, agent, fmt.Sprintf("after %d revisions and %d repairs", span[1], 10*span[1]))
	}
}

// firstAgent finds node1's, which this machine sees under another id.
func firstAgent(l lab.Lab) rig.Process {
	return l.Process(l.Sh(`ns=$(on node1 'readlink /proc/1/ns/pid'); for pid in $(pgrep -f -- '[-]-node-name=node1 --mount'); do [ $(readlink /proc/$pid/ns/pid) != "$ns" ] || echo $pid; done | tee agent.pid`))
}

// polling is the idle agent's costliest load: no event tells of a sysctl's drift, so each is read every second.
func polling(l lab.Lab) {
	var sysctls []string
	for i := range 1000 {
		sysctls = append(sysctls, fmt.Sprintf("net.ipv4.conf.v%d.%s: 1", i/5, []string{"arp_ignore", "arp_announce", "arp_filter", "rp_filter", "log_martians"}[i%5]))
	}
	l.Sh(addLinks)
	l.Declare("many", "nodeNames: [node1]\nsysctls: {"+strings.Join(sysctls, ", ")+"}")
	l.Reason("many", "Applied")
	idle(l, firstAgent(l), "with 1,000 sysctls")
}

// idle spans two of the watch's looks at everything.
func idle(l lab.Lab, agent rig.Process, when string) {
	time.Sleep(15 * time.Second)
	used, resident := agent.CPU(), 0
	for range 120 {
		time.Sleep(time.Second)
		resident += agent.KiB("VmRSS")
	}
	used = agent.CPU() - used
	l.Logf("%s: %.1f MiB resident, of which %.1f are the program's file; a working set of %.1f MiB; %.3f%% of a core; %d descriptors; %s KiB of state",
		when, float64(resident)/120/1024, float64(agent.KiB("RssFile"))/1024, workingSet(l), 100*used.Minutes()/2, agent.Descriptors(),
		l.Sh("on node1 'du -sk /var/lib/keelson' | cut -f1"))
}

// workingSet returns the MiB that kubelet counts for the agent's container, which kubectl top shows.
func workingSet(l lab.Lab) float64 {
	bytes, err := strconv.ParseFloat(l.Sh(`kubectl get --raw /api/v1/nodes/node1/proxy/metrics/resource |
		awk '/^container_memory_working_set_bytes.container="agent"/ {print $2}'`), 64)
	if err != nil {
		l.Fatal(err)
	}
	return bytes / (1 << 20)
}
