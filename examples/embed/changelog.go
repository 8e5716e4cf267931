package main

import (
	"context"
	"embed"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/starhost-dev/starhost/starhost"
)

//go:embed docs
var pages embed.FS

type entryQuery struct {
	Version string `json:"version" jsonschema:"A version, such as v1.2.0." min_length:"1"`
}

// An Entry is one version's section of CHANGELOG.md.
type Entry struct {
	Version string   `json:"version"`
	Line    int      `json:"line" jsonschema:"The line of its heading."`
	Changes []string `json:"changes" jsonschema:"Its bullet points."`
}

func (e Entry) String() string { return e.Version + "\n\n- " + strings.Join(e.Changes, "\n- ") }

// newChangelogExtension returns a Go extension whose tool the checks call with vis.call.
func newChangelogExtension() starhost.Extension {
	getEntry := func(ctx context.Context, input entryQuery) (Entry, error) {
		return findEntry(starhost.ScopeOf(ctx).Env().Root, input.Version)
	}
	showNotes := func(ctx context.Context, args []string) (starhost.Reply, error) {
		if len(args) != 1 {
			return starhost.Reply{Title: "Expected one version, as in /notes v1.2.0"}, nil
		}
		entry, err := getEntry(ctx, entryQuery{args[0]})
		return starhost.Reply{OK: true, Body: entry.String()}, err
	}
	return starhost.Extension{
		Name:        "changelog",
		Description: "Reads CHANGELOG.md.",
		Tools: []starhost.Tool{{
			Name:         "changelog.entry",
			Title:        "Read a changelog entry",
			Description:  "Return the changes that CHANGELOG.md lists for one version.",
			Handler:      starhost.Typed(getEntry),
			Capabilities: []string{starhost.CapabilityReadFS},
			Activity:     &starhost.Display{Label: "Read the changelog", EndOnly: true},
		}},
		Commands: []starhost.Command{{Name: "notes", Usage: "/notes VERSION", Description: "Show a version's release notes.", Run: showNotes}},
		Pages:    pages,
	}
}

// findEntry returns the bullet points for version in root/CHANGELOG.md, under a heading such as
// "## v1.2.0" or "## [1.2.0] - 2027-01-02".
func findEntry(root, version string) (Entry, error) {
	content, err := os.ReadFile(filepath.Join(root, "CHANGELOG.md"))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return Entry{}, err
	}
	entry := Entry{Version: version}
	for i, line := range strings.Split(strings.TrimPrefix(string(content), "\ufeff"), "\n") {
		fields := strings.Fields(line)
		switch {
		case len(fields) < 2:
		case fields[0] == "##" && entry.Line > 0:
			return entry, nil
		case fields[0] == "##" && strings.Trim(fields[1], "[v]") == strings.TrimPrefix(version, "v"):
			entry.Line = i + 1
		case entry.Line > 0 && (fields[0] == "-" || fields[0] == "*"):
			entry.Changes = append(entry.Changes, strings.Join(fields[1:], " "))
		case len(entry.Changes) > 0 && line != strings.TrimLeft(line, " \t"): // a wrapped line
			entry.Changes[len(entry.Changes)-1] += " " + strings.Join(fields, " ")
		}
	}
	if entry.Line == 0 {
		return entry, &starhost.Error{Code: starhost.CodeNotFound, Message: "CHANGELOG.md has no section for " + version, Hint: "Add one, headed ## " + version + "."}
	}
	return entry, nil
}
