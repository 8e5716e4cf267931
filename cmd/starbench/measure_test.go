package main

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"slices"
	"testing"
	"time"
)

func TestSamplesAreInterleaved(t *testing.T) {
	order := ""
	newFakeSampleSet := func(name string, costs ...float64) *sampleSet {
		return &sampleSet{name: name, measure: func() (cost float64, _ error) {
			order += name
			cost, costs = costs[0], costs[1:]
			return cost, nil
		}}
	}
	a, b := newFakeSampleSet("a", 900, 1, 50, 3), newFakeSampleSet("b", 900, 4, 5, 6)
	if err := (timingConfig{roundCount: 3}).collectInterleaved(t.Context(), []*sampleSet{a, b}); err != nil {
		t.Fatal(err)
	}
	if order != "ab"+"ab"+"ba"+"ab" || a.getMedian() != 3 || b.getMedian() != 5 {
		t.Errorf("got the order %s and the medians %v and %v, expected ababbaab, 3 and 5", order, a.getMedian(), b.getMedian())
	}
}

func TestClassifyGrowth(t *testing.T) {
	constantBytes := [3]float64{10, 10, 10}
	for _, test := range []struct {
		seconds, bytes      [3]float64
		expectsConstantTime bool
		expected            string
	}{
		{[3]float64{5, 4.9, 6}, constantBytes, true, "constant"},
		{[3]float64{5, 15, 105}, constantBytes, false, "linear"},
		{[3]float64{5, 15, 105}, constantBytes, true, "**not constant**"},
		// Time divided by size decreases here, so the growth shows only after subtracting the time at size 1.
		{[3]float64{500, 510, 4500}, constantBytes, false, "**superlinear time**"},
		{[3]float64{5, 15, 105}, [3]float64{10, 20, 1010}, false, "**superlinear memory**"},
	} {
		c := seriesResult{expectsConstantTime: test.expectsConstantTime, sizes: [3]int{1, 100, 1000}, seconds: test.seconds, bytes: test.bytes}
		if actual := c.classifyGrowth(); actual != test.expected {
			t.Errorf("%+v: got %s", test, actual)
		}
	}
}

// A restartingServer responds to each request with the next of results. It drops the request if that result is "".
type restartingServer struct {
	results []string
	replies [][]byte
}

func (r *restartingServer) sendMessage(message []byte) error {
	var request struct{ ID int }
	err := json.NewDecoder(bytes.NewReader(message)).Decode(&request)
	if r.replies = append(r.replies, []byte("Restarting 'server.mjs'")); r.results[0] != "" {
		r.replies = append(r.replies, fmt.Appendf(nil, `{"id":%d,"result":{"content":[{"text":%q}]}}`, request.ID, r.results[0]))
	}
	r.results = r.results[1:]
	return err
}

func (r *restartingServer) receiveLine(time.Time) (line []byte, err error) {
	if len(r.replies) == 0 {
		return nil, os.ErrDeadlineExceeded
	}
	line, r.replies = r.replies[0], r.replies[1:]
	return line, nil
}

func TestWaitForToolTextRetriesAcrossRestart(t *testing.T) {
	server := &restartingServer{results: []string{"old", "old", "", "", "new", "unused"}}
	if _, err := (&client{transport: server}).waitForToolText("revision", "new"); err != nil || !slices.Equal(server.results, []string{"unused"}) {
		t.Errorf("got %v with the unused results %q, expected polling to stop at \"new\"", err, server.results)
	}
}
