package main

import (
	"context"
	"fmt"
	"strings"

	"golang.org/x/mod/semver"

	"github.com/starhost-dev/starhost/starhost"
)

// A Version holds the components of a semantic version.
type Version struct {
	Major      int    `json:"major"`
	Minor      int    `json:"minor"`
	Patch      int    `json:"patch"`
	Prerelease string `json:"prerelease"`
}

// newSemverModule returns a Go module, so that checks can call semver.parse like json.decode.
func newSemverModule() starhost.Module {
	type parseInput struct {
		Version string `json:"version"`
	}
	type compareInput struct {
		A string `json:"a"`
		B string `json:"b"`
	}
	return starhost.Module{Name: "semver", Description: "Semantic versions, written as v1.2.3.", Funcs: []starhost.Func{
		{
			Name: "parse", Description: "Return the components of a version.", Pure: true,
			Handler: starhost.Typed(func(_ context.Context, input parseInput) (Version, error) {
				return parseVersion(input.Version)
			}),
		},
		{
			Name: "compare", Description: "Return -1, 0 or 1 as a is before, the same as or after b. An invalid version sorts first.", Pure: true,
			Handler: starhost.Typed(func(_ context.Context, input compareInput) (int, error) { return semver.Compare(input.A, input.B), nil }),
		},
	}}
}

func parseVersion(text string) (Version, error) {
	version := Version{Prerelease: strings.TrimPrefix(semver.Prerelease(text), "-")}
	if _, err := fmt.Sscanf(text, "v%d.%d.%d", &version.Major, &version.Minor, &version.Patch); err != nil || !semver.IsValid(text) {
		return version, fmt.Errorf("got %q, expected a version such as v1.2.3", text)
	}
	return version, nil
}

// findLatestVersion returns the highest valid semantic version in tags, or "".
func findLatestVersion(tags []string) (highest string) {
	for _, tag := range tags {
		if semver.Compare(tag, highest) > 0 {
			highest = tag
		}
	}
	return highest
}
