//go:build linux

package cluster

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"strings"
	"sync"
	"testing"

	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
)

// overtake runs an order, and lets something else happen between its reading and its first write.
func (c cluster) overtake(order string, meanwhile func()) (output string) {
	c.Helper()
	admin, err := clientcmd.BuildConfigFromFlags("", "admin.conf")
	if err != nil {
		c.Fatal(err)
	}
	server, _ := url.Parse(c.server)
	proxy := httputil.NewSingleHostReverseProxy(server)
	if proxy.Transport, err = rest.TransportFor(admin); err != nil {
		c.Fatal(err)
	}
	writing, goOn, said := make(chan struct{}), make(chan struct{}), make(chan string, 1)
	hold := sync.OnceFunc(func() { close(writing); <-goOn })
	front := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Method == http.MethodPatch {
			hold()
		}
		proxy.ServeHTTP(w, r)
	}))
	c.Cleanup(front.Close)
	c.Write("held.conf", fmt.Sprintf(`{"current-context": "c", "contexts": [{"name": "c", "context": {"cluster": "c"}}], "clusters": [{"name": "c", "cluster": {"server": %q}}]}`, front.URL))
	go func() {
		output, _ := c.Try("KUBECONFIG=held.conf keelson fleet " + order)
		said <- output
	}()
	select {
	case output := <-said:
		c.Fatal("it wrote nothing:", output)
	case <-writing:
	}
	func() {
		defer close(goOn)
		meanwhile()
	}()
	return <-said
}

func TestAnUndoThatIsOvertaken(t *testing.T) {
	run(t, func(c cluster) {
		const restart = ", onChange: {restart: [app]}"
		c.fleetOf("strategy: AllAtOnce, approval: Manual")
		c.declare("base", note("one", restart))
		c.Sh("keelson fleet approve base; keelson fleet status --wait --timeout 40s")
		c.declare("base", note("two", restart)+"\nhealthChecks: [{name: go, timeout: 1m, command: [test, -e, /tmp/go]}]")
		c.Sh("keelson fleet approve base")

		c.Log("The end of the rollout does not stop it, nor make it wait for approval.")
		output := c.overtake("undo base", func() { c.Sh("touch /tmp/go; keelson fleet status --wait --timeout 40s"); c.settled() })
		c.Equal("the undo", strings.Split(output, "\n")[0], "Undoing base: nodes go back to version 1.")
		c.notes("one one one")

		c.Log("Another version does.")
		output = c.overtake("undo base --to 0", func() {
			c.declare("base", note("three", restart))
			c.fleetSays("keelson fleet history base", "3 (target)")
		})
		c.Equal("the undo", output, "error: base: another change or order came first, so this one was not given: look at the status, and try again")
	})
}
