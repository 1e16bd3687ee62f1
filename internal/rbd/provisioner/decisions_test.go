//go:build linux

package provisioner

import (
	"fmt"
	"testing"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/yaml"

	"keelson.dev/keelson/internal/rbd/volume"
)

func parse[T any](t *testing.T, text string) (value T) {
	t.Helper()
	if err := yaml.UnmarshalStrict([]byte(text), &value); err != nil {
		t.Fatal(err)
	}
	return value
}

func TestSizesRoundUpToAMebibyte(t *testing.T) {
	for size, want := range map[string]string{
		"1":       "1048576 <nil>",
		"1Mi":     "1048576 <nil>",
		"1048577": "2097152 <nil>",
		"1G":      "1000341504 <nil>",
		"1Ei":     "1152921504606846976 <nil>",
		"7Ei":     "0 the size 7Ei is more than 1Ei",
	} {
		claim := parse[corev1.PersistentVolumeClaim](t, "spec: {resources: {requests: {storage: '"+size+"'}}}")
		if got := fmt.Sprint(requested(&claim)); got != want {
			t.Errorf("%s: got %s, want %s", size, got, want)
		}
	}
}

func TestAClaimThatANewImageCannotSatisfyIsRefused(t *testing.T) {
	const source = "a claim with a data source is not supported: snapshots and clones need ceph-csi"
	for spec, want := range map[string]string{
		"accessModes: [ReadOnlyMany, ReadWriteOnce]":            "<nil>",
		"volumeAttributesClassName: ''":                         "<nil>",
		"volumeAttributesClassName: fast":                       "a claim with a volumeAttributesClassName is not supported",
		"selector: {}":                                          "a claim with a selector binds only to a volume that exists",
		"dataSource: {kind: PersistentVolumeClaim, name: a}":    source,
		"dataSourceRef: {kind: PersistentVolumeClaim, name: a}": source,
		"accessModes: [ReadOnlyMany]":                           `a new volume that is only ReadOnlyMany would stay empty: use "keelson-rbd adopt --read-only" for an image that has data`,
	} {
		if got := fmt.Sprint(checkClaim(parse[corev1.PersistentVolumeClaimSpec](t, spec))); got != want {
			t.Errorf("%s: got %s, want %s", spec, got, want)
		}
	}
}

func TestAllowedTopologiesBecomeTheVolumesAffinity(t *testing.T) {
	if got := affinity(nil); got != nil {
		t.Errorf("with none: got %v", got)
	}
	allowed := parse[[]corev1.TopologySelectorTerm](t, `[
		{matchLabelExpressions: [{key: zone, values: [a, b]}, {key: rack, values: [c]}]}, {matchLabelExpressions: [{key: zone, values: [d]}]}]`)
	want := parse[*corev1.VolumeNodeAffinity](t, `{required: {nodeSelectorTerms: [
		{matchExpressions: [{key: zone, operator: In, values: [a, b]}, {key: rack, operator: In, values: [c]}]},
		{matchExpressions: [{key: zone, operator: In, values: [d]}]}]}}`)
	if diff := cmp.Diff(want, affinity(allowed)); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}

// The library takes a volume for its own by the annotation, or with none by the driver's name.
func TestTheLibrarySeesOnlyOurVolumes(t *testing.T) {
	for source, ours := range map[string]bool{
		"csi: {driver: " + volume.Driver + "}": true,
		"csi: {driver: rbd.csi.ceph.com}":      false,
		"rbd: {image: a}":                      false,
	} {
		pv := parse[*corev1.PersistentVolume](t, "{metadata: {annotations: {pv.kubernetes.io/provisioned-by: ceph.com/rbd}}, spec: {"+source+"}}")
		if _, err := disown(pv); err != nil || (pv.Annotations != nil) != ours || (pv.Spec.CSI != nil) != ours {
			t.Errorf("%s: it sees %v and %v, with the error %v", source, pv.Annotations, pv.Spec.CSI, err)
		}
	}
}

// The provisioner has no client here, so the refusal comes before any key is read.
func TestAnImageThatWasNotMadeForItsVolumeIsNotDeleted(t *testing.T) {
	for image, id := range map[string]string{"keelson-pvc-1": "", "keelson-pvc-2": "5e3a"} {
		v := volume.Volume{Monitors: []string{"mon"}, Pool: "kube", Image: image, ImageID: id, Admin: volume.Login{ID: "a"}, UserID: "a"}
		var pv corev1.PersistentVolume
		pv.Name, pv.Spec.PersistentVolumeSource = "pvc-1", v.Source("", corev1.SecretReference{})
		want := "kube/" + image + " was not made for this volume, so it stays: set the reclaim policy to Retain"
		if got := fmt.Sprint(new(provisioner).delete(t.Context(), &pv)); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}
