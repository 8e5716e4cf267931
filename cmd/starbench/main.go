// Starbench compares starhost with its peers, and measures how it scales with input size.
// On Linux or macOS, from the root of a checkout:
//
//	go -C cmd/starbench run .                   # all rows
//	go -C cmd/starbench run . -quick            # fewer samples and smaller inputs
//	go -C cmd/starbench run . -rows 'mcp-*,save'
//	go -C cmd/starbench run . -docs speed.md    # also update docs/speed.md and docs/speed.svg
//
// It builds starhost from the checkout, and installs the MCP peers with npm and
// micromamba into a cache directory. It uses the system's Python, bash and jq, and
// the first Node.js of version 26 or later. An unavailable peer is skipped and named
// in the report, and no target of its rows is reported as met. An incorrect result
// from any implementation fails the row, and the exit status is then 1.
//
// The source of each implementation is in scripts/ and programs/. This is a separate
// module, so that no peer is a dependency of starhost, which it imports through go.work.
// Tidy it with "go mod tidy -e", because tidy ignores go.work.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"os/exec"
	"os/signal"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"
)

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	err := runBenchmark(ctx, os.Args[1:], os.Stdout, os.Stderr)
	if stop(); err != nil && !errors.Is(err, flag.ErrHelp) {
		fmt.Fprintln(os.Stderr, "starbench:", err)
		os.Exit(1)
	}
}

// options holds the parsed command-line flags.
type options struct {
	comparisons    []comparison
	series         []series
	timing         timingConfig
	sizeDivisor    int // divides the sizes of each series
	listOnly       bool
	docsPage       string
	cacheDirectory string
}

func parseFlags(args []string, stderr io.Writer) (options, error) {
	opts := options{timing: timingConfig{roundCount: 15, warmUpDuration: time.Second, sampleDuration: 150 * time.Millisecond}, sizeDivisor: 1}
	flags := flag.NewFlagSet("starbench", flag.ContinueOnError)
	flags.SetOutput(stderr)
	rows := flags.String("rows", "*", "run the rows whose names match one of these comma-separated `patterns`")
	rounds := flags.Int("rounds", 0, "take `n` samples of each implementation (default 15, or 3 with -quick)")
	quick := flags.Bool("quick", false, "take shorter samples, and divide each input size by 10")
	flags.BoolVar(&opts.listOnly, "list", false, "list the rows, and run none")
	flags.StringVar(&opts.docsPage, "docs", "", "write the report between the markers of this `page` in docs/, and an SVG chart with the same base name")
	flags.StringVar(&opts.cacheDirectory, "cache", "", "install peers and create projects in this `directory` (default: starbench in the user's cache directory)")
	if err := flags.Parse(args); err != nil {
		return opts, err
	}
	if *quick {
		opts.timing, opts.sizeDivisor = timingConfig{roundCount: 3, warmUpDuration: 100 * time.Millisecond, sampleDuration: 30 * time.Millisecond}, 10
	}
	switch {
	case flags.NArg() > 0:
		return opts, fmt.Errorf("got the argument %q, expected only flags; select rows with -rows", flags.Arg(0))
	case *rounds < 0:
		return opts, fmt.Errorf("-rounds: got %d, expected at least 1", *rounds)
	case *rounds > 0:
		opts.timing.roundCount = *rounds
	}
	if opts.cacheDirectory == "" {
		dir, err := os.UserCacheDir()
		if err != nil {
			return opts, err
		}
		opts.cacheDirectory = filepath.Join(dir, "starbench")
	}
	return opts, opts.selectRows(strings.Split(*rows, ","))
}

// selectRows selects the rows whose names match one of patterns. It fails if a pattern matches no row.
func (o *options) selectRows(patterns []string) error {
	matchedPatterns := map[string]bool{}
	isExcluded := func(name string) bool {
		isSelected := false
		for _, pattern := range patterns {
			if ok, _ := path.Match(pattern, name); ok { // a malformed pattern matches nothing
				isSelected, matchedPatterns[pattern] = true, true
			}
		}
		return !isSelected
	}
	o.comparisons = slices.DeleteFunc(listComparisons(), func(c comparison) bool { return isExcluded(c.name) })
	o.series = slices.DeleteFunc(listSeries(), func(s series) bool { return isExcluded(s.name) })
	for _, pattern := range patterns {
		if !matchedPatterns[pattern] {
			return fmt.Errorf("-rows: no row matches %q; -list shows their names", pattern)
		}
	}
	return nil
}

func listComparisons() []comparison {
	return slices.Concat(listProcessComparisons(), listMCPComparisons(), listCallComparisons())
}

func runBenchmark(ctx context.Context, args []string, stdout, stderr io.Writer) error {
	opts, err := parseFlags(args, stderr)
	if err != nil {
		return err
	}
	if opts.listOnly {
		for _, c := range opts.comparisons {
			fmt.Fprintf(stdout, "%-20s %s\n", c.name, c.title)
		}
		for _, s := range opts.series {
			fmt.Fprintf(stdout, "%-20s %s\n", s.name, s.title)
		}
		return nil
	}
	root, err := captureOutput(exec.CommandContext(ctx, "go", "list", "-m", "-f", "{{.Dir}}", "github.com/starhost-dev/starhost"))
	if err != nil {
		return fmt.Errorf("finding the checkout (run `go -C cmd/starbench run .` at its root): %w", err)
	}
	page := filepath.Join(root, "docs", opts.docsPage)
	if opts.docsPage != "" {
		// Validate the page's markers before the run, so that an invalid page fails early.
		if _, _, err := readPage(page); err != nil {
			return err
		}
	}
	h, err := newHarness(ctx, root, opts.cacheDirectory, stderr)
	if err != nil {
		return err
	}
	defer h.removeRunDirectory()

	r := measureRows(h, opts)
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	r.command = strings.Join(append([]string{"go -C cmd/starbench run ."}, args...), " ")
	fmt.Fprint(stdout, r.formatMarkdown())
	if err := r.joinErrors(); err != nil || opts.docsPage == "" {
		return err
	}
	return writePage(page, r)
}

// measureRows runs the selected rows. A failed row does not stop the others.
func measureRows(h *harness, opts options) *report {
	r := &report{roundCount: opts.timing.roundCount}
	for _, c := range opts.comparisons {
		if h.beginRow(c.name) {
			r.comparisonResults = append(r.comparisonResults, c.runComparison(h, opts.timing))
		}
	}
	for _, s := range opts.series {
		if h.beginRow(s.name) {
			r.seriesResults = append(r.seriesResults, s.runSeries(h, opts.timing, opts.sizeDivisor))
		}
	}
	r.machine, r.versions = describeMachine(), h.versions
	return r
}
