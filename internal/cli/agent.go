//go:build linux

package cli

import (
	"context"
	"errors"
	"log/slog"
	"net"
	"os"

	"github.com/spf13/cobra"
	"k8s.io/klog/v2"

	"keelson.dev/keelson/internal/agent"
	"keelson.dev/keelson/internal/engine"
)

func (a *app) agentCommand() *cobra.Command {
	var server, credentials, namespace string
	cmd := &cobra.Command{
		Use: "agent", Short: "Keep this node at what its cluster declares", Args: cobra.NoArgs,
		Long: "The Helm chart runs this on every node. Stopping it changes nothing on the host.",
		RunE: a.onHost(func(ctx context.Context, h *hostRun, _ []string) (err error) {
			if host := os.Getenv("KUBERNETES_SERVICE_HOST"); server == "" && host != "" {
				server = "https://" + net.JoinHostPort(host, os.Getenv("KUBERNETES_SERVICE_PORT"))
			}
			if server == "" || h.nodeName == "" {
				return errors.New("the agent needs --node-name, and outside a pod --server too: the Helm chart sets it up")
			}
			if namespace != "" {
				if credentials, err = agent.Enter(namespace, credentials); err != nil {
					return err
				}
			}
			client, err := agent.NewClient(server, credentials, h.nodeName)
			if err != nil {
				return err
			}
			log := slog.New(slog.NewTextHandler(os.Stderr, nil))
			if h.output == "json" {
				log = slog.New(slog.NewJSONHandler(os.Stderr, nil))
			}
			klog.SetSlogLogger(log)
			ctx, stop := interruptible(ctx)
			defer stop()
			return (&agent.Agent{Client: client, Log: log, NewEngine: func() *engine.Engine {
				e := engine.New(h.Store.Dir, h.kinds)
				e.Warn = func(message string) { log.Warn(message) }
				return e
			}}).Run(ctx)
		}),
	}
	cmd.Flags().StringVar(&server, "server", "", "the API server's URL (default: the one that a pod is given)")
	cmd.Flags().StringVar(&credentials, "credentials", "/var/run/secrets/kubernetes.io/serviceaccount", "the folder with the token and ca.crt")
	cmd.Flags().StringVar(&namespace, "mount-namespace", "", "move to this mount namespace first, such as /proc/1/ns/mnt")
	return cmd
}
