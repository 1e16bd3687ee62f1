package controller

import (
	"context"
	"fmt"
	"strconv"
	"testing"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/tools/cache"
)

// A config that is missing from the cache is taken off its nodes.
func TestAListIsWholeAndTrimmedEvenIfAPageExpires(t *testing.T) {
	const nodes = 1200
	for _, expires := range []bool{false, true} {
		largest := 0
		list := func(_ context.Context, options metav1.ListOptions) (runtime.Object, error) {
			if expires && options.Continue != "" {
				return nil, apierrors.NewResourceExpired("etcd has been compacted")
			}
			page, end := new(corev1.NodeList), nodes
			start, _ := strconv.Atoi(options.Continue)
			if limit := int(options.Limit); limit > 0 && start+limit < nodes && options.ResourceVersion != "0" {
				end, page.Continue = start+limit, strconv.Itoa(start+limit)
			}
			for i := start; i < end; i++ {
				page.Items = append(page.Items, corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: fmt.Sprint(i)}, Status: corev1.NodeStatus{Images: make([]corev1.ContainerImage, 1)}})
			}
			largest = max(largest, end-start)
			return page, nil
		}
		cannotStream := func(_ context.Context, options metav1.ListOptions) (watch.Interface, error) {
			if options.SendInitialEvents != nil {
				return nil, apierrors.NewBadRequest("sendInitialEvents is forbidden")
			}
			return watch.NewFake(), nil
		}
		informer := new(trimmer).informer(&cache.ListWatch{ListWithContextFunc: list, WatchFuncWithContext: cannotStream}, new(corev1.Node), 0, nil)
		go informer.RunWithContext(t.Context())
		cache.WaitForCacheSync(t.Context().Done(), informer.HasSynced)
		cached := informer.GetStore().List()
		if len(cached) != nodes || cached[0].(*corev1.Node).Status.Images != nil || !expires && largest == nodes {
			t.Errorf("where a page expires (%t), %d nodes are cached, from pages of up to %d: %v", expires, len(cached), largest, cached[0])
		}
	}
}
