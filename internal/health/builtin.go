//go:build linux

package health

import (
	"context"
	"os"
	"slices"

	"go.yaml.in/yaml/v4"

	"keelson.dev/keelson/internal/host"
)

// BuiltIn returns the checks of kubelet, the container runtime and the API server that pass now. Those are
// the ones that must pass after a change. The server is the one that an agent uses, if there is an agent.
func BuiltIn(ctx context.Context, server string) []Check {
	const healthz = "http://127.0.0.1:10248/healthz"
	checks := []Check{{Name: "the check of kubelet", HTTP: healthz}}
	for _, socket := range []string{"/run/containerd/containerd.sock", "/run/k3s/containerd/containerd.sock", "/run/crio/crio.sock", "/run/cri-dockerd.sock"} {
		if host.Exists(socket) {
			checks = append(checks, Check{Name: "the check of the container runtime at " + socket, Socket: socket})
		}
	}
	for _, url := range slices.Compact([]string{server, kubeletsServer()}) {
		if url != "" {
			checks = append(checks, Check{Name: "the check of the API server at " + url, API: url})
		}
	}
	if checks = Passing(ctx, checks); len(checks) > 0 && checks[0].HTTP == healthz {
		return checks
	}
	// A kubelet may have that port turned off.
	for _, unit := range host.Invoked("kubelet.service", "k3s.service", "k3s-agent.service", "rke2-server.service", "rke2-agent.service") {
		checks = append(checks, Passing(ctx, []Check{{Name: "the check of " + unit, Unit: unit}})...)
	}
	return checks
}

// kubeletsServer reads the API server's URL from where the common installers keep kubelet's kubeconfig.
func kubeletsServer() string {
	for _, name := range []string{
		"/etc/kubernetes/kubelet.conf", "/var/lib/kubelet/kubeconfig",
		"/var/lib/rancher/k3s/agent/kubelet.kubeconfig", "/var/lib/rancher/rke2/agent/kubelet.kubeconfig",
	} {
		var kubeconfig struct {
			Clusters []struct{ Cluster struct{ Server string } }
		}
		if data, err := os.ReadFile(name); err == nil && yaml.Unmarshal(data, &kubeconfig) == nil && len(kubeconfig.Clusters) > 0 {
			return kubeconfig.Clusters[0].Cluster.Server
		}
	}
	return ""
}
