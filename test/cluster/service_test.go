//go:build linux

package cluster

import (
	"os"
	"testing"
)

func (c cluster) object(kind, name, spec string) {
	c.Helper()
	c.Write("object.yaml", "{apiVersion: keelson.dev/v1, kind: "+kind+", metadata: {name: "+name+"}, spec: {"+spec+"}}")
	c.Sh("kubectl apply -f object.yaml")
}

// There is no controller manager here, so no pod comes of a workload. The lab's suites have those.
func TestNodeServicesBecomeWorkloads(t *testing.T) {
	run(t, func(c cluster) {
		stop := c.controller()
		taskContent(c)
		cacheWorkloads(c)
		cacheOnSomeNodes(c)
		taskToken(c)

		const versions = "kubectl -n keelson get ds,deploy,svc,pdb,cm,secret,nodetask,dnscache -l '!owner' -o jsonpath='{.items[*].metadata.resourceVersion}'"
		before := c.Sh(versions)
		stop(os.Kill)
		c.controller()
		c.object("NodeTask", "probe", "image: a, script: b, secrets: [none]")
		c.says("nodetask/probe", "False MissingReference: there is no Secret named none in the namespace keelson")
		c.Expect("kubectl delete nodetask probe >/dev/null; "+versions, before)

		c.Log("A deleted CRD asks Kubernetes to leave a cache's workload, and a deleted cache does not.")
		c.Sh("kubectl delete dnscache b --timeout 20s; kubectl delete crd dnscaches.keelson.dev --wait=false")
		c.Eventually("kubectl get dnscaches -o jsonpath='{.items[?(@.metadata.deletionTimestamp)].metadata.finalizers}'", `["orphan"]`)
	})
}

func taskContent(c cluster) {
	const sum = `kubectl -n keelson get ds task-a -o jsonpath='{.spec.template.metadata.labels.keelson\.dev/checksum}'`
	const spec = "image: busybox, script: 'echo $(date)', env: {A: '$(B)'}, secrets: [s], configMaps: [m]"
	c.Sh("kubectl -n keelson create secret generic s --from-literal key=1; kubectl -n keelson create configmap m --from-literal file=1")
	c.object("NodeTask", "a", spec)
	c.says("nodetask/a", "True NoNodes: it picks no node")
	c.Expect("kubectl -n keelson get ds task-a -o jsonpath='{.spec.template.spec.containers[0].env[1].value}'", "$$(B)")
	first := c.Sh(sum)
	c.Sh("kubectl -n keelson label secret/s configmap/m some=label")
	c.object("NodeTask", "a", spec+", tolerations: [{key: a, operator: Exists}], maxParallel: 2")
	c.says("nodetask/a", "True NoNodes: it picks no node")
	c.Expect(sum, first)
	c.Sh(`kubectl -n keelson patch secret s -p '{"stringData": {"key": "2"}}'`)
	c.Eventually("[ $("+sum+") != "+first+" ]; echo $?", "0")
	second := c.Sh(sum)

	c.object("NodeTask", "a", spec+", files: {file: other}")
	c.says("nodetask/a", "False Conflict: /opt/config/file comes from both spec.files and the ConfigMap m: rename one")
	c.object("NodeTask", "a", spec+", interval: soon")
	c.says("nodetask/a", `False Invalid: spec.interval: "soon" is not a length of time: write it with h, m and s, such as 30s, 10m or 1h30m`)
	c.Expect(sum, second)
}

func cacheWorkloads(c cluster) {
	const replicas = "kubectl -n keelson get deploy dns-a -o jsonpath={.spec.replicas}"
	c.object("DNSCache", "a", "clusterIP: 10.0.0.13, replicas: {nodesPerReplica: 2, coresPerReplica: 10, max: 4}")
	c.says("dnscache/a", "False MissingReference: kube-system has no Service for DNS with the label k8s-app=kube-dns: set clusterDNS")
	c.Sh(`echo '{apiVersion: v1, kind: Service, metadata: {name: coredns, namespace: kube-system, labels: {k8s-app: kube-dns}},
		spec: {clusterIP: 10.0.0.10, ports: [{port: 53, protocol: UDP}]}}' | kubectl apply -f -`)
	c.says("dnscache/a", "False Rolling: its pods are starting")
	c.Expect("kubectl get dnscache a -o jsonpath='{.status.addresses} {.status.clusterDNS} {.status.clusterDomain} '; "+replicas, `["10.0.0.13"] ["10.0.0.10:53"] cluster.local 1`)
	nodes := func(cpu, names string) {
		c.Sh(`for n in ` + names + `; do echo "{apiVersion: v1, kind: Node, metadata: {name: $n, labels: {kubernetes.io/os: linux}}, status: {capacity: {cpu: ` + cpu + `}}}"
			echo ---; done | sed '1i ---' | kubectl create -f -`)
	}
	nodes("1", "n1 n2")
	c.Eventually(replicas, "2")
	nodes("1", "n3 n4 n5")
	c.Eventually(replicas, "3")
	nodes("100", "n6")
	c.Eventually(replicas, "4")
	c.Eventually("kubectl -n keelson scale deploy dns-a --replicas 0 >/dev/null; sleep 1; "+replicas, "4")

	c.object("DNSCache", "a", "clusterIP: 10.0.0.14")
	c.says("dnscache/a", "False Conflict: its Service has the address 10.0.0.13, which pods may be using, and that cannot change: "+
		"make a second cache with the new one, or delete the Service dns-a")
	c.object("DNSCache", "a", "upstreams: [10.0.0.13]")
	c.says("dnscache/a", "False Invalid: 10.0.0.13 is this cache's own address, so queries would go round in a loop")
	c.Sh("kubectl -n keelson create service clusterip dns-b --tcp 80")
	c.object("DNSCache", "b", "")
	c.says("dnscache/b", "False Conflict: there is a Service named dns-b already, which is not Keelson's: rename one of the two")
	c.Says("keelson fleet status", "DNSCACHE  ADDRESS", "10.0.0.13", "TASK  UPDATED", `"soon" is not a length of time`)
}

// cacheOnSomeNodes plays kubelet's part for one pod.
func cacheOnSomeNodes(c cluster) {
	const routing = "kubectl -n keelson get svc dns-c -o jsonpath='{.spec.internalTrafficPolicy}/{.spec.trafficDistribution}'"
	c.Sh(`kubectl label node n1 dns=yes; kubectl patch node n1 --subresource status -p '{"status": {"conditions": [{"type": "Ready", "status": "True"}]}}'`)
	c.object("DNSCache", "c", "deployAs: DaemonSet")
	c.says("dnscache/c", "False Rolling: its pods are starting")
	c.Expect(routing, "Cluster/")
	c.Sh(`kubectl -n keelson run cache --image none --overrides '{"spec": {"nodeName": "n1", "serviceAccountName": "keelson-task"}}' \
			-l app.kubernetes.io/name=keelson-dns,app.kubernetes.io/component=dns,app.kubernetes.io/instance=c,app.kubernetes.io/managed-by=keelson-controller
		kubectl -n keelson patch pod cache --subresource status -p '{"status": {"conditions": [{"type": "Ready", "status": "True"}]}}'`)
	c.Eventually(routing, "Local/")

	c.Log("Pods on the nodes that it leaves out must still get answers.")
	c.object("DNSCache", "c", `deployAs: DaemonSet, nodeSelector: {matchLabels: {dns: "yes"}}`)
	c.Eventually(routing, "Cluster/PreferSameNode")
	c.says("dnscache/c", "False Rolling: its pods are starting")
	c.object("DNSCache", "c", "deployAs: DaemonSet, nodeSelector: {matchLabels: {dns: typo}}")
	c.says("dnscache/c", "False NoNodes: it picks no node, so its pods are left as they are: check nodeSelector and tolerations")
	c.Expect("kubectl -n keelson get ds dns-c -o jsonpath='{..matchExpressions[0].values[0]}'; kubectl delete dnscache c >/dev/null", "yes")
}

func taskToken(c cluster) {
	c.Sh(`for p in own other; do kubectl -n keelson run $p --image none --overrides '{"spec": {"serviceAccountName": "keelson-task"}}'; done
		kubectl -n keelson create token keelson-task --bound-object-kind Pod --bound-object-name own > task.token`)
	patch := func(pod, body string) string {
		return `curl -s -o /dev/null -w '%{http_code}' --cacert ca.crt -H "Authorization: Bearer $(cat task.token)" -H 'Content-Type: application/merge-patch+json' ` +
			"-X PATCH " + c.server + "api/v1/namespaces/keelson/pods/" + pod + " -d '" + body + "'"
	}
	const report = `{"metadata": {"annotations": {"keelson.dev/last-run": "{}"}}}`
	c.Expect(patch("own/status", report), "200")
	for _, refused := range [][2]string{
		{"other/status", report}, {"own", report}, {"own/status", `{"metadata": {"labels": {"a": "b"}}}`},
		{"own/status", `{"metadata": {"annotations": {"a": "b"}}}`}, {"own/status", `{"status": {"podIP": "10.1.1.1"}}`},
	} {
		c.Expect(patch(refused[0], refused[1]), "403")
	}
}
