//go:build linux

package taint

import (
	"errors"
	"os/exec"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/tools/events"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/envtest"

	v1 "keelson.dev/keelson/api/v1"
	"keelson.dev/keelson/test/sandbox"
)

func TestMain(m *testing.M) { sandbox.Main(m) }

// enter returns a client of a real API server, or nil outside the test's sandbox.
func enter(t *testing.T) client.Client {
	t.Helper()
	files := []string{"../../../charts/keelson/crd/keelson.dev_nodestates.yaml:/work/crd.yaml"}
	if !sandbox.Inside() {
		dir, err := exec.CommandContext(t.Context(), "../../../test/kube.sh").Output()
		if err != nil {
			t.Fatal("test/kube.sh:", err)
		}
		for _, name := range []string{"/etcd", "/kube-apiserver"} {
			files = append(files, strings.TrimSpace(string(dir))+name+":/sandbox/bin"+name)
		}
	}
	if !sandbox.Enter(t, files...) {
		return nil
	}
	env := &envtest.Environment{BinaryAssetsDirectory: "/sandbox/bin", CRDDirectoryPaths: []string{"/work/crd.yaml"}, ControlPlaneStartTimeout: 2 * time.Minute}
	env.CRDInstallOptions.MaxTime = time.Minute
	env.ControlPlane.GetAPIServer().Configure().Set("advertise-address", "10.0.0.1").Set("endpoint-reconciler-type", "none")
	admin, err := env.Start()
	scheme := runtime.NewScheme()
	v1.AddToScheme(scheme)
	if err := errors.Join(err, corev1.AddToScheme(scheme)); err != nil {
		t.Fatal(err)
	}
	api, err := client.New(admin, client.Options{Scheme: scheme})
	if err != nil {
		t.Fatal(err)
	}
	return api
}

func TestANodeThatIsGivenBackKeepsTheAnnotationsOfOthers(t *testing.T) {
	api := enter(t)
	if api == nil {
		return
	}
	const attach = "volumes.kubernetes.io/controller-managed-attach-detach"
	node := &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: "a", Annotations: map[string]string{attach: "true"}}}
	fence(node, true)
	if err := api.Create(t.Context(), node); err != nil {
		t.Fatal(err)
	}
	TrimAnnotations(node)
	_, err := reconciler{api, new(events.FakeRecorder), labels.Nothing()}.Reconcile(t.Context(), node)
	var stored corev1.Node
	if err := errors.Join(err, api.Get(t.Context(), client.ObjectKey{Name: "a"}, &stored)); err != nil {
		t.Fatal(err)
	}
	if Fenced(&stored) || stored.Spec.Unschedulable {
		t.Errorf("it is still fenced: %+v", stored.Spec)
	}
	if diff := cmp.Diff(map[string]string{attach: "true"}, stored.Annotations); diff != "" {
		t.Errorf("its annotations (-want +got):\n%s", diff)
	}
}
