package main

import (
	"encoding/xml"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func expectContains(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("expected %q in:\n%s", part, text)
		}
	}
}

func newSampleReport() *report {
	starhostSamples := &sampleSet{samples: []float64{0.004, 0.005, 0.008}}
	peers := []*sampleSet{{name: "Slow", samples: []float64{1, 1.5, 2}}, {name: "A & B", samples: []float64{0.024, 0.025, 0.024}}}
	lowerBound := []*sampleSet{{name: "lower bound", samples: []float64{0.002, 0.0025, 0.002}}}
	return &report{comparisonResults: []comparisonResult{
		{title: "Faster", requiredRatio: 4, goalRatio: 6, starhostSamples: starhostSamples, baselineSamples: peers},
		{title: "Skipped", requiredRatio: 4, goalRatio: 6, starhostSamples: starhostSamples, baselineSamples: peers, skipReasons: []string{"C: skipped,\nsince"}},
		{title: "Slower", requiredRatio: 1, starhostSamples: starhostSamples, baselineSamples: lowerBound},
		{title: "Overhead", kind: overheadRatio, requiredRatio: 3, goalRatio: 1.5, starhostSamples: starhostSamples, baselineSamples: lowerBound},
	}}
}

func TestComparisonTable(t *testing.T) {
	expectContains(t, newSampleReport().formatMarkdown(),
		"| Faster | 5 ms | A & B 24 ms | **4.8× as fast** | 3–6 | 4× met | 6× **not met** | Slow 1.5 s |\n",
		"| 4× unknown | 6× **not met** | Slow 1.5 s, **1 skipped** |\n", "- **C: skipped, since**\n",
		"| **0.4× as fast** | 0.25–0.5 | 1× **not met** |  |  |\n",
		"| **2.5× the time** | 2–4 | ≤ 3× met | ≤ 1.5× **not met** |  |\n")
}

func TestFormatUnits(t *testing.T) {
	actual := strings.Join([]string{formatSeconds(0), formatSeconds(999.7e-6), formatSeconds(1234), formatBytes(22_240_000), formatCount(1_000_050)}, "; ")
	if expected := "0 ns; 1 ms; 1,234 s; 22.2 MB; 1,000,050"; actual != expected {
		t.Errorf("got %s, expected %s", actual, expected)
	}
}

func TestWritePage(t *testing.T) {
	page := filepath.Join(t.TempDir(), "speed.md")
	writeFile := func(text string) {
		if err := os.WriteFile(page, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	readFile := func(file string) string {
		text, err := os.ReadFile(file)
		if err != nil {
			t.Fatal(err)
		}
		return string(text)
	}

	reversedMarkers := endMarker + "\n" + beginMarker + "\n"
	writeFile(reversedMarkers)
	if err := writePage(page, newSampleReport()); err == nil || readFile(page) != reversedMarkers {
		t.Errorf("got %v and %q, expected an error and an unchanged page", err, readFile(page))
	}

	writeFile("# Speed\n" + beginMarker + "\nold report\n" + endMarker + "\nThe end.\n")
	for range 2 {
		if err := writePage(page, newSampleReport()); err != nil {
			t.Fatal(err)
		}
	}
	expected := "# Speed\n" + beginMarker + "\n\n![" + chartTitle + "](speed.svg)\n\n" + newSampleReport().formatMarkdown() + "\n" + endMarker + "\nThe end.\n"
	if actual := readFile(page); actual != expected {
		t.Errorf("got:\n%s\nwant:\n%s", actual, expected)
	}

	var chart struct {
		Labels []string `xml:"text"`
		Bars   []struct {
			X     float64 `xml:"x,attr"`
			Width float64 `xml:"width,attr"`
		} `xml:"rect"`
	}
	if err := xml.Unmarshal([]byte(readFile(filepath.Join(filepath.Dir(page), "speed.svg"))), &chart); err != nil || len(chart.Bars) != 3 {
		t.Fatalf("got %+v, %v; expected a bar for each of three ratios against peers", chart, err)
	}
	if better, worse := chart.Bars[0], chart.Bars[2]; worse.X != plotLeft || better.X <= worse.X || better.Width <= worse.Width {
		t.Errorf("got the bars %+v, expected 0.4 left of the line at 1, and 4.8 right of it and longer", chart.Bars)
	}
	expectContains(t, strings.Join(chart.Labels, "\n"), "4.8× as fast\nvs. A & B\n", "vs. A & B (1 skipped)")
}
