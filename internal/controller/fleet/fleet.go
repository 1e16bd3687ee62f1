// Package fleet gives every node the revision that its configs come to, and tells each config how far it has got.
//
// One pass looks at the whole cluster in the cache, decides, and writes what differs. What it remembers
// between passes only saves work or lengthens a wait, so it can be killed at any step.
package fleet

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/tools/events"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	v1 "keelson.dev/keelson/api/v1"
	"keelson.dev/keelson/internal/config"
)

// Options are the settings of the fleet's controller.
type Options struct {
	// Namespace is where Secrets and ConfigMaps come from.
	Namespace string
	// Nodes picks the nodes that run an agent.
	Nodes labels.Selector
	// Quiet is how long edits must pause before they are acted on.
	Quiet time.Duration
	// RemovalDelay is how long a config stays on a node after it is deleted or stops picking the node,
	// and how long a revision is kept after its last use.
	RemovalDelay time.Duration
	Kinds        []config.Kind
	Now          func() time.Time
}

type reconciler struct {
	Options
	client client.Client
	// live reads past the cache.
	live     client.Reader
	recorder events.EventRecorder
	metrics  *metrics
	quiet    quietPeriod
	planner  planner
	// epoch is the one that the cache is known to have caught up with.
	epoch types.UID
}

// world is the cluster as one pass sees it. Nothing in it may be changed.
type world struct {
	now time.Time
	// epoch is the UID of the NodeConfig CRD.
	epoch     string
	configs   []v1.NodeConfig
	nodes     []corev1.Node
	states    map[string]*v1.NodeState
	revisions map[string]*v1.NodeRevision
	// data holds the Secrets and ConfigMaps by id, and versions what changes when one of them does.
	data     map[string]map[string][]byte
	versions map[string]string
}

// Reconcile implements reconcile.Reconciler.
func (r *reconciler) Reconcile(ctx context.Context, _ reconcile.Request) (reconcile.Result, error) {
	if wait := r.quiet.left(r.Now(), r.Quiet); wait > 0 {
		return reconcile.Result{RequeueAfter: wait}, nil
	}
	w, err := r.observe(ctx)
	if errors.Is(err, errNoCRD) {
		log.FromContext(ctx).Info("leaving every node as it is", "cause", err.Error())
		return reconcile.Result{RequeueAfter: 10 * time.Second}, nil
	} else if err != nil {
		return reconcile.Result{}, err
	}
	p := r.planner.plan(w)
	r.metrics.set(w, p)
	if err := r.act(ctx, w, p); err != nil {
		return reconcile.Result{}, err
	}
	return reconcile.Result{RequeueAfter: p.again}, nil
}

var errNoCRD = errors.New("the NodeConfig CRD is deleted, which is not an order to remove anything")

func (r *reconciler) observe(ctx context.Context) (*world, error) {
	var (
		configs    v1.NodeConfigList
		states     v1.NodeStateList
		revisions  v1.NodeRevisionList
		nodes      corev1.NodeList
		secrets    corev1.SecretList
		configMaps corev1.ConfigMapList
	)
	for _, list := range []client.ObjectList{&configs, &states, &revisions, &nodes, &secrets, &configMaps} {
		if err := r.client.List(ctx, list, client.UnsafeDisableDeepCopy); err != nil {
			return nil, err
		}
	}
	// Asked after the lists, so that a config which is missing from them cannot have gone with its CRD unseen.
	crd := &metav1.PartialObjectMetadata{TypeMeta: metav1.TypeMeta{APIVersion: "apiextensions.k8s.io/v1", Kind: "CustomResourceDefinition"}}
	if err := r.live.Get(ctx, client.ObjectKey{Name: "nodeconfigs." + v1.Group}, crd); apierrors.IsNotFound(err) || crd.DeletionTimestamp != nil {
		return nil, errNoCRD
	} else if err != nil {
		return nil, fmt.Errorf("look at the NodeConfig CRD: %w", err)
	}
	if err := r.checkEpoch(ctx, crd.UID, configs.Items); err != nil {
		return nil, err
	}
	w := &world{
		now: r.Now(), epoch: string(crd.UID), configs: configs.Items, states: byName(states.Items), revisions: byName(revisions.Items),
		data: map[string]map[string][]byte{}, versions: map[string]string{},
	}
	for _, node := range nodes.Items {
		if r.Nodes.Matches(labels.Set(node.Labels)) {
			w.nodes = append(w.nodes, node)
		}
	}
	for _, secret := range secrets.Items {
		w.addData(config.KindSecret, &secret, secret.Data, nil)
	}
	for _, configMap := range configMaps.Items {
		w.addData(config.KindConfigMap, &configMap, configMap.BinaryData, configMap.Data)
	}
	return w, nil
}

// checkEpoch makes sure that no cached config is from an earlier CRD. Sent out under the new one, it would
// seem to have been deleted on purpose once the cache caught up.
func (r *reconciler) checkEpoch(ctx context.Context, epoch types.UID, cached []v1.NodeConfig) error {
	if r.epoch == epoch {
		return nil
	}
	live := &metav1.PartialObjectMetadataList{TypeMeta: metav1.TypeMeta{APIVersion: v1.APIVersion, Kind: "NodeConfigList"}}
	if err := r.live.List(ctx, live); err != nil {
		return err
	}
	existing := byName(live.Items)
	for _, object := range cached {
		if now := existing[object.Name]; now == nil || now.UID != object.UID {
			return errors.New("waiting for the cache of NodeConfigs to catch up")
		}
	}
	r.epoch = epoch
	return nil
}

func (w *world) addData(kind string, object metav1.Object, binary map[string][]byte, text map[string]string) {
	id, values := config.DocumentID(kind, object.GetName()), map[string][]byte{}
	maps.Copy(values, binary)
	for key, value := range text {
		values[key] = []byte(value)
	}
	w.data[id], w.versions[id] = values, string(object.GetUID())+"/"+object.GetResourceVersion()
}

func byName[T any, P interface {
	*T
	GetName() string
}](items []T) map[string]*T {
	named := make(map[string]*T, len(items))
	for i := range items {
		named[P(&items[i]).GetName()] = &items[i]
	}
	return named
}
