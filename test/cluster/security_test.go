//go:build linux

package cluster

import (
	"crypto/tls"
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"

	"keelson.dev/keelson/internal/seal"
)

func (c cluster) metrics(token string) (status int, body string) {
	c.Helper()
	request, _ := http.NewRequestWithContext(c.Context(), http.MethodGet, "https://127.0.0.1:8443/metrics", nil)
	if token != "" {
		request.Header.Set("Authorization", "Bearer "+token)
	}
	response, err := (&http.Transport{TLSClientConfig: &tls.Config{InsecureSkipVerify: true}}).RoundTrip(request)
	if err != nil {
		c.Fatal(err)
	}
	defer func() { _ = response.Body.Close() }()
	text, _ := io.ReadAll(response.Body)
	return response.StatusCode, string(text)
}

func TestASecretReachesOnlyItsNode(t *testing.T) {
	run(t, func(c cluster) {
		c.controller()
		c.join("a", "tier: db")
		c.join("b", "tier: db")
		c.Sh(`kubectl -n keelson create secret generic app --from-literal k=hush-one --from-literal other=hush-other
			kubectl -n keelson create configmap app --from-literal k=open --from-literal empty=`)
		c.declare("db", `
nodeSelector: {matchLabels: {tier: db}}
files:
- {path: /srv/key, from: {secretKeyRef: {name: app, key: k}}}
- {path: /srv/conf, from: {configMapKeyRef: {name: app, key: k}}}
- {path: /srv/empty, from: {configMapKeyRef: {name: app, key: empty}}}`)
		c.declare("b", "nodeNames: [b]\nfiles: [{path: /srv/key, content: none}]")
		c.Eventually(files, "a/conf:open\na/key:hush-one\nb/conf:open\nb/key:none")
		c.Sh(`kubectl -n keelson patch secret app -p '{"stringData": {"k": "hush-two"}}'; kubectl -n keelson patch configmap app -p '{"data": {"k": "new"}}'`)
		c.Eventually(files, "a/conf:new\na/key:hush-two\nb/conf:new\nb/key:none")
		c.Sh("echo hush-edit > /opt/a/key")
		c.Eventually("cat /opt/a/key; kubectl get nodestate a -o jsonpath=' {.status.repairs}'", "hush-two 1")
		c.Expect("kubectl get nodestate b -o jsonpath='{.spec.secrets}'; kubectl get nodeconfig db -o jsonpath='{.status.warnings[*]}'",
			"a Secret is scoped only by labels that a kubelet can give itself, so any node could obtain it: use nodeNames, or a label under node-restriction.kubernetes.io/")

		sealed := c.Sh("kubectl get nodestate a -o jsonpath='{.spec.secrets[0].data}' | base64 -d; echo .")
		for node, want := range map[string]string{"a": `map["k":"hush-two"] <nil>`, "b": "map[] the Secret app was not sealed for this node"} {
			key := c.Sh(`cut -d'"' -f8 /var/lib/` + node + `/key.json | base64 -d; echo .`)
			values, err := seal.Open([]byte(strings.TrimSuffix(key, ".")), "a", "app", []byte(strings.TrimSuffix(sealed, ".")))
			c.Equal("with the key of "+node, fmt.Sprintf("%q %v", values, err), want)
		}

		c.Log("A node that is taken off a Secret does not get the next value, even while it waits to remove the file.")
		c.Sh("kubectl label node a tier-")
		c.Eventually("kubectl get nodestate a -o jsonpath='{.status.phase}{.spec.secrets}'", "Removing")
		c.Sh(`kubectl -n keelson patch secret app -p '{"stringData": {"k": "hush-three"}}'`)
		c.settled()
		c.Expect("ls /opt/a; grep -r -e hush-three -e aHVzaC10aHJlZQ /var/lib/a || true", "")

		c.Sh("kubectl create serviceaccount reader; kubectl create clusterrolebinding reader --clusterrole keelson-metrics-reader --serviceaccount default:reader")
		anonymous, _ := c.metrics("")
		unknown, _ := c.metrics("not-a-token")
		agent, _ := c.metrics(c.Sh("cat a/token"))
		reader, metrics := c.metrics(c.Sh("kubectl create token reader"))
		c.Equal("the metrics' answers", fmt.Sprint(anonymous, unknown, agent, reader), "401 401 403 200")
		c.Write("metrics.txt", metrics)
		c.Says("cat metrics.txt", `keelson_nodes{phase="Applied"} 2`, "keelson_repairs_total 1", "keelson_drifted_resources 0",
			"keelson_apply_failures_total 0", "keelson_nodes_out_of_date", "keelson_convergence_duration_seconds_count", "keelson_apply_duration_seconds_count")
		c.Expect(`kubectl get nodeconfigs,nodestates,noderevisions,events -A -o yaml | cat - *.log metrics.txt | grep -c -e hush -e aHVzaC || true`, "0")
	})
}

func TestAnAgentCanWriteOnlyItsOwnStatus(t *testing.T) {
	run(t, func(c cluster) {
		c.controller()
		c.node("a", "", "")
		c.node("b", "", "")
		c.declare("base", "{}")
		c.Sh("kubectl -n keelson create secret generic app; kubectl -n keelson create token keelson-agent > unbound")
		c.Eventually("kubectl get nodestates -o name | wc -l", "2")
		// kubectl patch reads the object first, which an agent may not do.
		patch := func(token, path, body string) string {
			return "curl -s --cacert ca.crt -H \"Authorization: Bearer $(cat " + token + ")\" -X PATCH -H 'Content-Type: application/merge-patch+json' -d '" +
				body + "' -o answer -w '%{http_code}' " + strings.TrimSuffix(c.server, "/") + path
		}
		const states, status = "/apis/keelson.dev/v1/nodestates/", `{"status": {"phase": "Failed"}}`
		c.Eventually(patch("a/token", states+"b/status", status)+"; grep -o 'an agent may[a-z ]*' answer | head -n 1", "403an agent may write only the status of its own node")
		c.Expect(patch("a/token", states+"a/status", status), "200")
		for _, request := range []string{
			patch("unbound", states+"a/status", status),
			patch("a/token", states+"a", `{"spec": {"revision": "x"}}`),
			patch("a/token", "/api/v1/nodes/a", `{"metadata": {"labels": {"a": "b"}}}`),
			patch("a/token", "/api/v1/nodes/a/status", `{}`),
			patch("a/token", "/apis/keelson.dev/v1/nodeconfigs/base", `{"spec": {"priority": 1}}`),
			patch("a/token", "/apis/keelson.dev/v1/nodeconfigs/base/status", `{}`),
		} {
			c.Expect(request, "403")
		}
		c.Log("Nothing that the API server takes from one node stops the others.")
		c.Expect(patch("a/token", states+"a/status", `{"status": {"resources": 99999999999, "lastApply": {"time": "2020-01-01T00:00:00Z", "milliseconds": 1}}}`), "200")
		c.agent("b")
		c.declare("base", "files: [{path: /srv/v, content: x}]")
		c.says("nodeconfig/base", "False Applying: applied on 1 of 2 nodes; waiting for a, whose agent has not reported")

		for _, command := range []string{"-n keelson get secret app", "get secrets -A", "delete noderevisions --all", "create -f base.yaml"} {
			c.Says("! "+c.as("a/token")+command, "(Forbidden)")
		}
	})
}
