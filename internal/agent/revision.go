//go:build linux

package agent

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"

	v1 "keelson.dev/keelson/api/v1"
	"keelson.dev/keelson/internal/config"
	"keelson.dev/keelson/internal/engine"
	"keelson.dev/keelson/internal/finding"
)

// partialError is a revision that was applied apart from some configs, which stay as they were.
type partialError struct {
	error
	configs []string
}

// applyRevision tries again without the configs that fail, so that one team does not block another.
func applyRevision(ctx context.Context, session *engine.Session, node string, d config.Delivery) (*engine.Result, error) {
	var first error
	var failed []string
	revision := d.Revision
	for name := d.Name; len(failed) <= v1.MaxListed; d.Name = name + " without " + strings.Join(failed, ", ") {
		var result *engine.Result
		request, err := requestFor(session, node, d)
		if err == nil {
			result, err = session.Apply(ctx, request)
		}
		if err == nil && first != nil {
			return result, partialError{first, failed}
		} else if err == nil {
			return result, nil
		}
		first = cmp.Or(first, err)
		blamed, before := blame(err), len(failed)
		revision.Configs = slices.DeleteFunc(revision.Configs, func(c v1.RevisionConfig) bool {
			if blamed[c.Name] {
				failed, revision.Keep = append(failed, c.Name), append(revision.Keep, c.Name)
			}
			return blamed[c.Name]
		})
		if len(failed) == before {
			break
		}
	}
	return nil, first
}

// blame names the configs that an apply failed for. It names none while a rollback is unfinished.
func blame(err error) map[string]bool {
	configs := map[string]bool{}
	if failure, ok := errors.AsType[*engine.RollbackError](err); ok && failure.Stuck != nil {
		return configs
	}
	if problem, ok := errors.AsType[*engine.Problem](err); ok {
		configs[problem.Config] = true
	}
	findings, _ := errors.AsType[finding.List](err)
	for _, f := range findings {
		configs[strings.TrimPrefix(f.File, config.DocumentID(config.KindNodeConfig, ""))] = true
	}
	return configs
}

func requestFor(session *engine.Session, node string, d config.Delivery) (engine.Request, error) {
	var set *config.Set
	last, err := session.Stored()
	if err == nil {
		set, err = last.Succeed(d)
	}
	if err != nil {
		return engine.Request{}, err
	}
	// Installing the agent is no order to remove what someone applied by hand.
	if local := slices.DeleteFunc(session.Configs(), func(name string) bool { return set.Configs[name] != nil }); len(local) > 0 {
		return engine.Request{}, waitError{fmt.Errorf("these configs were applied on the host and the cluster lacks them: %s: "+
			"create them with kubectl under the same names, or run keelson delete on the host", strings.Join(local, ", "))}
	}
	labels := map[string]string{}
	maps.Copy(labels, d.Labels)
	request, err := session.Request(engine.Edit{Command: "agent " + d.Name, Add: set, Prune: true, NodeName: node, Labels: labels})
	// Only a config that has changed is asked for. The others keep drift that they only report.
	maps.DeleteFunc(request.Enforce, func(name string, _ bool) bool {
		return last.Configs[name] != nil && reflect.DeepEqual(last.Configs[name].Spec, set.Configs[name].Spec)
	})
	return request, err
}
