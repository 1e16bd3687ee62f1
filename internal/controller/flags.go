package controller

import (
	"errors"
	"flag"
	"fmt"
	"log/slog"
	"os"
	"runtime/debug"
	"time"

	"github.com/go-logr/logr"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/klog/v2"
	clientconfig "sigs.k8s.io/controller-runtime/pkg/client/config"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/manager/signals"

	"keelson.dev/keelson/internal/controller/fleet"
	"keelson.dev/keelson/internal/controller/service"
	"keelson.dev/keelson/internal/kinds"
)

// Main runs the controller with a command line, and returns its exit status.
func Main(args []string) int {
	logger := slog.New(slog.NewTextHandler(os.Stderr, nil))
	klog.SetSlogLogger(logger)
	log.SetLogger(logr.FromSlogHandler(logger.Handler()))
	if os.Getenv("GOGC") == "" {
		debug.SetGCPercent(20) // Most of the heap is the cache, which the default would keep room for twice.
	}
	if err := run(args); err != nil {
		fmt.Fprintln(os.Stderr, "error:", err)
		return 1
	}
	return 0
}

func run(args []string) error {
	options := Options{Options: fleet.Options{Nodes: labels.Everything(), Kinds: kinds.All(), Now: time.Now}}
	flags := flag.NewFlagSet("keelson-controller", flag.ExitOnError)
	flags.StringVar(&options.Namespace, "namespace", "", "Keelson's namespace, which holds the lease and the Secrets and ConfigMaps that configs name")
	flags.DurationVar(&options.Quiet, "quiet-period", 500*time.Millisecond, "how long edits must pause before they are acted on")
	flags.DurationVar(&options.RemovalDelay, "removal-delay", time.Minute, "how long a config stays on a node after it is deleted or stops picking the node")
	flags.StringVar(&options.MetricsAddress, "metrics-address", ":8443", "where to serve metrics over TLS, or 0")
	flags.StringVar(&options.MetricsCertificates, "metrics-certificates", "", "a folder with tls.crt and tls.key (default: a self-signed certificate)")
	flags.StringVar(&options.HealthAddress, "health-address", ":8081", "where to serve /healthz and /readyz, or 0")
	flags.Func("node-selector", "the labels of the nodes that run an agent (default: all nodes)", func(text string) (err error) {
		options.Nodes, err = labels.Parse(text)
		return err
	})
	services := &options.Services
	flags.StringVar(&services.AgentImage, "agent-image", "keelson", "the image with keelson, which runs NodeTasks")
	flags.StringVar(&services.DNSImage, "dns-image", "keelson-dns", "the image for a DNSCache that names none")
	flags.StringVar(&services.PullPolicy, "image-pull-policy", "IfNotPresent", "the pull policy for those two")
	flags.Func("image-pull-secret", "a Secret to pull images with; repeats", func(name string) error {
		services.PullSecrets = append(services.PullSecrets, name)
		return nil
	})
	flags.StringVar(&services.TaskAccount, "task-service-account", "keelson-task", "the service account through which NodeTasks report")
	clientconfig.RegisterFlags(flags)
	if _ = flags.Parse(args); options.Namespace == "" {
		return errors.New("--namespace is required")
	}
	cluster, err := clientconfig.GetConfig()
	if err != nil {
		return err
	}
	resolvConf, _ := os.ReadFile("/etc/resolv.conf") // With none, the domain is the default one.
	services.Namespace, services.Now, services.Server = options.Namespace, options.Now, cluster.Host
	services.ClusterDomain = service.ClusterDomain(string(resolvConf), options.Namespace)
	return Run(signals.SetupSignalHandler(), cluster, options)
}
