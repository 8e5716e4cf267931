package main

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/starhost-dev/starhost/starhost"
)

// planPoint is the extension point through which plugins declare the artifacts of a release.
const planPoint = "release.plan"

// planInput holds the arguments of planPoint. A plugin declares only those that it needs.
type planInput struct {
	Version string           `json:"version"`
	Plan    *starhost.Object `json:"plan"`
}

// An artifact is one file of a release, and the command that builds it.
type artifact struct {
	Name    string        `json:"name" min_length:"1"`
	Command []string      `json:"command" min_length:"1"`
	Timeout time.Duration `json:"timeout" default:"10m"`
}

// A plan collects the artifacts that the plugins declare.
type plan struct{ artifacts []artifact }

// newObject returns p as scripts see it: two methods, and no access to its fields.
func (p *plan) newObject() *starhost.Object {
	return starhost.NewObject("plan", p,
		starhost.Func{Name: "add_artifact", Handler: starhost.Typed(p.addArtifact)},
		starhost.Func{Name: "remove_artifacts", Handler: starhost.Typed(p.removeArtifacts)},
	)
}

// addArtifact returns the number of artifacts in the plan.
func (p *plan) addArtifact(_ context.Context, added artifact) (int, error) {
	if slices.ContainsFunc(p.artifacts, func(existing artifact) bool { return existing.Name == added.Name }) {
		return 0, fmt.Errorf("the plan already has an artifact named %s", added.Name)
	}
	p.artifacts = append(p.artifacts, added)
	return len(p.artifacts), nil
}

type removeInput struct {
	Predicate starhost.Callback `json:"predicate"`
}

// removeArtifacts removes each artifact for whose name the script's predicate returns True, and returns their number.
func (p *plan) removeArtifacts(ctx context.Context, input removeInput) (int, error) {
	var kept []artifact
	for _, candidate := range p.artifacts {
		shouldRemove, err := input.Predicate.Call[bool](ctx, candidate.Name)
		if err != nil {
			return 0, err
		}
		if !shouldRemove {
			kept = append(kept, candidate)
		}
	}
	removedCount := len(p.artifacts) - len(kept)
	p.artifacts = kept
	return removedCount, nil
}

func newPlanCommand() *cobra.Command {
	return &cobra.Command{
		Use: "plan VERSION", Short: "Print the artifacts that the plugins declare for a version", Args: cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			opts := newHostOptions()
			opts.NoStale = true // a release must not use the last good version of a plugin
			host, err := starhost.New(opts)
			if err != nil {
				return err
			}
			defer host.Close()
			var (
				releasePlan plan
				errs        []error
			)
			for result, err := range host.CallAll[string](cmd.Context(), planPoint, planInput{args[0], releasePlan.newObject()}) {
				if err != nil {
					errs = append(errs, fmt.Errorf("plugin %s: %w", result.Extension, err))
				} else if result.Value != "" {
					fmt.Fprintf(cmd.OutOrStdout(), "%s: %s\n", result.Extension, result.Value)
				}
			}
			if len(errs) > 0 {
				return errors.Join(errs...)
			}
			for _, planned := range releasePlan.artifacts {
				fmt.Fprintf(cmd.OutOrStdout(), "%s (within %v): %s\n", planned.Name, planned.Timeout, strings.Join(planned.Command, " "))
			}
			return nil
		},
	}
}
