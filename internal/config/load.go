package config

import (
	"encoding/base64"
	"maps"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	v1 "keelson.dev/keelson/api/v1"
	"keelson.dev/keelson/internal/finding"
	"keelson.dev/keelson/internal/yamlfile"
)

// The kinds of document.
const (
	KindNodeConfig = "NodeConfig"
	KindPolicy     = "RolloutPolicy"
	KindTask       = "NodeTask"
	KindCache      = "DNSCache"
	KindSecret     = "Secret"
	KindConfigMap  = "ConfigMap"
)

// Set is a group of valid documents.
type Set struct {
	// Configs is keyed by name.
	Configs map[string]*Config
	// Policies is keyed by name too. Only a cluster has a use for them.
	Policies map[string]*Policy
	// Services lists the DocumentID of each NodeTask and DNSCache, of which the same is true.
	Services []string
	// Data holds the keys of Secrets and ConfigMaps, by DocumentID.
	Data map[string]map[string][]byte

	kinds      []Kind
	assignment *Assignment
	former     []*Config
}

// NewSet returns an empty set, whose configs may hold the given kinds of item.
func NewSet(kinds []Kind) *Set {
	return &Set{Configs: map[string]*Config{}, Policies: map[string]*Policy{}, Data: map[string]map[string][]byte{}, kinds: kinds}
}

// DocumentID names a document within a set.
func DocumentID(kind, name string) string { return kind + "/" + name }

// Load parses and validates inputs. The set is whole only if the findings hold no error.
func Load(inputs []Input, kinds []Kind) (*Set, finding.List) {
	l := loader{set: NewSet(kinds), seen: map[string]finding.Position{}}
	var findings finding.List
	for _, input := range inputs {
		l.file = yamlfile.Parse(input.Name, input.Data)
		for _, doc := range l.file.Documents {
			l.document(doc)
		}
		findings = append(findings, l.file.Findings...)
	}
	return l.set, findings
}

type loader struct {
	set   *Set
	file  *yamlfile.File
	seen  map[string]finding.Position
	steps int
}

// header is what all documents share. It takes the fields that the API server adds, so that the
// output of kubectl get loads.
type header struct {
	metav1.TypeMeta
	Metadata struct {
		Name        string            `json:"name"`
		Namespace   string            `json:"namespace"`
		Labels      map[string]string `json:"labels"`
		Annotations map[string]string `json:"annotations"`

		UID               yamlfile.Ignored `json:"uid"`
		ResourceVersion   yamlfile.Ignored `json:"resourceVersion"`
		Generation        yamlfile.Ignored `json:"generation"`
		CreationTimestamp yamlfile.Ignored `json:"creationTimestamp"`
		ManagedFields     yamlfile.Ignored `json:"managedFields"`
		OwnerReferences   yamlfile.Ignored `json:"ownerReferences"`
		Finalizers        yamlfile.Ignored `json:"finalizers"`
		GenerateName      yamlfile.Ignored `json:"generateName"`
		SelfLink          yamlfile.Ignored `json:"selfLink"`
		DeletionTimestamp yamlfile.Ignored `json:"deletionTimestamp"`
		DeletionGrace     yamlfile.Ignored `json:"deletionGracePeriodSeconds"`
	} `json:"metadata"`
}

func (l *loader) document(doc *yamlfile.Node) {
	kindNode := yamlfile.Get(doc, "kind")
	switch kind := yamlfile.Text(kindNode); kind {
	case KindNodeConfig:
		// A file that was cut short must not read as an order to remove everything.
		withSpec(l, doc, "a config that sets nothing has spec: {}", func(c *Checker, name string, spec *v1.NodeConfigSpec) {
			l.set.Configs[name] = c.compile(name, spec, l.set.kinds)
		})
	case KindPolicy:
		withSpec(l, doc, "a policy with every default has spec: {}", func(c *Checker, name string, spec *v1.RolloutPolicySpec) {
			l.set.Policies[name] = c.policy(name, spec)
		})
	case KindTask:
		withSpec(l, doc, "give it an image and a script", func(c *Checker, name string, spec *v1.NodeTaskSpec) {
			c.task(name, spec)
			l.set.Services = append(l.set.Services, DocumentID(kind, name))
		})
	case KindCache:
		withSpec(l, doc, "a cache with every default has spec: {}", func(c *Checker, name string, spec *v1.DNSCacheSpec) {
			c.cache(name, spec)
			l.set.Services = append(l.set.Services, DocumentID(kind, name))
		})
	case KindSecret:
		l.secret(doc)
	case KindConfigMap:
		l.configMap(doc)
	case "List", "NodeConfigList", "RolloutPolicyList", "NodeTaskList", "DNSCacheList":
		var list struct {
			metav1.TypeMeta
			Metadata yamlfile.Ignored `json:"metadata"`
			Items    yamlfile.Ignored `json:"items"`
		}
		(&yamlfile.Decoder{File: l.file}).Decode(doc, &list)
		for _, item := range l.file.Elements(yamlfile.Get(doc, "items")) {
			l.document(yamlfile.Deref(item))
		}
	case "":
		l.file.Errorf(doc, "this document has no kind").
			Hintf("start it with apiVersion: %s and kind: NodeConfig; keelson import converts other formats", v1.APIVersion)
	default:
		l.file.Errorf(kindNode, "unknown kind %q", kind).Suggest(kind, []string{KindNodeConfig, KindPolicy, KindTask, KindCache, KindSecret, KindConfigMap, "List"})
	}
}

// decode fills out, which embeds h, and returns a checker for the rest of the document.
func (l *loader) decode(doc *yamlfile.Node, out any, h *header, apiVersion string) *Checker {
	d := yamlfile.Decoder{File: l.file, Secret: yamlfile.Text(yamlfile.Get(doc, "kind")) == KindSecret}
	d.Decode(doc, out)
	c := &Checker{source: &yamlfile.Locator{File: l.file.Name, Root: doc}, findings: &l.file.Findings, failed: d.Failed, steps: &l.steps}
	var root *Path
	if h.APIVersion != apiVersion {
		c.Errorf(root.Field("apiVersion"), "%q is not the version of a %s", h.APIVersion, h.Kind).Hintf("write apiVersion: %s", apiVersion)
	}
	at, id := root.Field("metadata").Field("name"), DocumentID(h.Kind, h.Metadata.Name)
	if first, twice := l.seen[id]; c.ObjectName(at, h.Metadata.Name) && twice {
		c.Errorf(at, "%s is given twice; the first is at %s", id, first).Hintf("rename one of them")
	} else {
		l.seen[id] = c.source.Locate(at)
	}
	return c
}

func withSpec[Spec any](l *loader, doc *yamlfile.Node, hint string, check func(c *Checker, name string, spec *Spec)) {
	var object struct {
		header
		Spec   *Spec            `json:"spec"`
		Status yamlfile.Ignored `json:"status"`
	}
	if c := l.decode(doc, &object, &object.header, v1.APIVersion); object.Spec == nil {
		c.Errorf((*Path)(nil).Field("spec"), "is required").Hintf("%s", hint)
	} else {
		check(c, object.Metadata.Name, object.Spec)
	}
}

func (l *loader) secret(doc *yamlfile.Node) {
	var object struct {
		header
		Data       map[string]string `json:"data"`
		StringData map[string]string `json:"stringData"`
		Type       yamlfile.Ignored  `json:"type"`
		Immutable  yamlfile.Ignored  `json:"immutable"`
	}
	c := l.decode(doc, &object, &object.header, "v1")
	l.data(c, &object.header, "data", object.Data, object.StringData)
}

func (l *loader) configMap(doc *yamlfile.Node) {
	var object struct {
		header
		Data       map[string]string `json:"data"`
		BinaryData map[string]string `json:"binaryData"`
		Immutable  yamlfile.Ignored  `json:"immutable"`
	}
	c := l.decode(doc, &object, &object.header, "v1")
	l.data(c, &object.header, "binaryData", object.BinaryData, object.Data)
}

func (l *loader) data(c *Checker, h *header, encodedField string, encoded, plain map[string]string) {
	data := map[string][]byte{}
	for _, key := range slices.Sorted(maps.Keys(encoded)) {
		data[key] = c.Base64((*Path)(nil).Field(encodedField).Field(key), encoded[key])
	}
	for key, value := range plain {
		data[key] = []byte(value)
	}
	l.set.Data[DocumentID(h.Kind, h.Metadata.Name)] = data
}

// Base64 decodes a field, in which lines may be broken.
func (c *Checker) Base64(at *Path, text string) []byte {
	data, err := base64.StdEncoding.DecodeString(strings.Join(strings.Fields(text), ""))
	if err != nil {
		c.Errorf(at, "is not base64: %v", err).Hintf("encode it with the base64 command")
	}
	return data
}
