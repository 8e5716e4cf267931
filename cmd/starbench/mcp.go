package main

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strconv"
	"time"
)

// A serverFramework is an MCP server implementation. Each one serves the same tools.
type serverFramework struct {
	name string
	// source is the script that the reload benchmark rewrites.
	source string
	// prepare writes the server's files to a project. It returns the argv of the server, without and with hot reload.
	prepare func(*project) (serve, watch []string, err error)
}

func newStarhostFramework() serverFramework {
	return serverFramework{"starhost", "server.star", func(p *project) ([]string, []string, error) {
		return p.buildStarhostArgv("serve"), p.buildStarhostArgv("serve"), p.addScripts("server.star")
	}}
}

func newNodeFramework(name, entry string) serverFramework {
	return serverFramework{name, "tools.mjs", func(p *project) ([]string, []string, error) {
		node, err := p.findNode()
		if err != nil {
			return nil, nil, err
		}
		modules, err := p.installNodeModules()
		if err != nil {
			return nil, nil, err
		}
		err = errors.Join(p.addScripts(entry, "tools.mjs"), os.Symlink(modules, filepath.Join(p.dir, "node_modules")))
		return []string{node, entry}, []string{node, "--watch", "--watch-preserve-output", entry}, err
	}}
}

func newFastMCPFramework() serverFramework {
	return serverFramework{"FastMCP", "server.py", func(p *project) ([]string, []string, error) {
		bin, err := p.installFastMCP()
		if err != nil {
			return nil, nil, err
		}
		// Disable the banner and the update check, which would add time to each start.
		p.env = []string{"FASTMCP_SHOW_SERVER_BANNER=false", "FASTMCP_CHECK_FOR_UPDATES=off", "PATH=" + bin + ":/usr/bin:/bin"}
		return []string{filepath.Join(bin, "python"), "server.py"}, []string{filepath.Join(bin, "fastmcp"), "run", "server.py", "--reload"}, p.addScripts("server.py")
	}}
}

func newGoFramework() serverFramework {
	return serverFramework{name: "Go SDK", prepare: func(p *project) ([]string, []string, error) {
		return []string{p.getProgramPath("gosdk")}, nil, nil
	}}
}

func listMCPComparisons() []comparison {
	scripted := []serverFramework{newNodeFramework("TypeScript SDK 1", "server1.mjs"), newNodeFramework("TypeScript SDK 2", "server2.mjs"), newFastMCPFramework()}
	compiled := []serverFramework{newGoFramework()}
	all := slices.Concat(scripted, compiled)
	buildComparison := func(c comparison, workload func(serverFramework) setupFunc, baselines, references []serverFramework) comparison {
		c.setUpStarhost = workload(newStarhostFramework())
		for _, framework := range baselines {
			c.baselines = append(c.baselines, implementation{framework.name, workload(framework)})
		}
		for _, framework := range references {
			c.references = append(c.references, implementation{framework.name, workload(framework)})
		}
		return c
	}
	callThousandUsers := func(c *client) (float64, error) { return callUsers(c, 1000) }
	return []comparison{
		buildComparison(comparison{name: "save", title: "Reload latency", requiredRatio: 25, goalRatio: 80}, measureReloadLatency, scripted, nil),
		buildComparison(comparison{name: "mcp-start", title: "MCP start to first result", requiredRatio: 20, goalRatio: 40}, measureFirstResult, scripted, compiled),
		buildComparison(comparison{name: "mcp-memory", title: "MCP memory", kind: memoryRatio, requiredRatio: 2.5, goalRatio: 5}, measureMemoryAfterCalls, scripted, compiled),
		buildComparison(comparison{name: "mcp-call", title: "MCP small call", requiredRatio: 1, goalRatio: 2}, measureSessionCalls(callAdd), all, nil),
		buildComparison(comparison{name: "mcp-records", title: "MCP 1,000 records", requiredRatio: 1, goalRatio: 2}, measureSessionCalls(callThousandUsers), all, nil),
	}
}

// measureSessionCalls measures call in one session, after checking that the server validates arguments.
func measureSessionCalls(call func(*client) (float64, error)) func(serverFramework) setupFunc {
	return func(framework serverFramework) setupFunc {
		return func(p *project) (measureFunc, error) {
			serve, _, err := framework.prepare(p)
			if err != nil {
				return nil, err
			}
			c, _, err := p.connectStdio(serve)
			if err != nil {
				return nil, err
			}
			if _, err := c.timeToolCall("add", `{"a":"two","b":"three"}`, func([]byte) error { return nil }); !errors.Is(err, errRejected) {
				return nil, errors.Join(errors.New("the server did not reject a string argument for an integer parameter"), err)
			}
			return func() (float64, error) { return call(c) }, validateToolList(c)
		}
	}
}

// measureNewServer starts a new server for each sample.
func measureNewServer(framework serverFramework, sample func(*client, *server) (float64, error)) setupFunc {
	return func(p *project) (measureFunc, error) {
		serve, _, err := framework.prepare(p)
		return func() (float64, error) {
			c, running, err := p.connectStdio(serve)
			if err != nil {
				return 0, err
			}
			defer running.stop()
			if err := validateToolList(c); err != nil {
				return 0, err
			}
			return sample(c, running)
		}, err
	}
}

// measureFirstResult measures the total time of process start, handshake, tools/list and one tool call.
func measureFirstResult(framework serverFramework) setupFunc {
	return measureNewServer(framework, func(c *client, running *server) (float64, error) {
		_, err := callAdd(c)
		return time.Since(running.startTime).Seconds(), err
	})
}

// measureMemoryAfterCalls measures a server's resident memory after 100 small calls and 10 calls that return
// 1,000 records.
func measureMemoryAfterCalls(framework serverFramework) setupFunc {
	return measureNewServer(framework, func(c *client, running *server) (float64, error) {
		for i := range 100 {
			_, err := callAdd(c)
			if err == nil && i%10 == 0 {
				_, err = callUsers(c, 1000)
			}
			if err != nil {
				return 0, err
			}
		}
		return running.readResidentMemory()
	})
}

// measureReloadLatency measures the time from the start of a file write until an already connected client
// receives the new result.
func measureReloadLatency(framework serverFramework) setupFunc {
	// A peer's file watcher may delay a write that closely follows a restart, which would bias the ratio toward starhost.
	const saveInterval = 300 * time.Millisecond
	return func(p *project) (measureFunc, error) {
		_, watch, err := framework.prepare(p)
		if err != nil {
			return nil, err
		}
		c, _, err := p.connectStdio(watch)
		saveCount := 0
		save := func() (float64, error) {
			time.Sleep(saveInterval)
			saveCount++
			revision := "revision-" + strconv.Itoa(saveCount)
			text, startTime := readScript(framework.source, "revision-0", revision), time.Now()
			if err := p.writeFile(getScriptPath(framework.source), text); err != nil {
				return 0, err
			}
			receiveTime, err := c.waitForToolText("revision", revision)
			return receiveTime.Sub(startTime).Seconds(), err
		}
		return func() (float64, error) {
			seconds, err := save()
			if errors.Is(err, errReloadTimeout) && path.Ext(framework.source) != ".star" { // retry only for a peer, whose file watcher sometimes misses a write
				return save()
			}
			return seconds, err
		}, err
	}
}

type listedTool struct {
	Name         string
	OutputSchema *struct{}
}

type toolList struct {
	Tools      []listedTool
	NextCursor string
}

// validateToolList checks that the tools declare output schemas, without which the SDKs do not validate results.
func validateToolList(c *client) error {
	_, err := c.timeRequest("tools/list", "{}", expectJSON(func(list toolList) error {
		for _, name := range []string{"add", "users"} {
			if !slices.ContainsFunc(list.Tools, func(t listedTool) bool { return t.Name == name && t.OutputSchema != nil }) {
				return fmt.Errorf("no tool %s with an output schema is listed", name)
			}
		}
		return nil
	}))
	return err
}

// callAdd times a call of the add tool, with different arguments each time.
func callAdd(c *client) (float64, error) {
	return c.timeToolCall("add", fmt.Sprintf(`{"a":%d,"b":3}`, c.lastID), expectSum(c.lastID+3))
}

func expectSum(expected int) validator {
	return expectJSON(func(actual struct{ Sum int }) error { return expectEqual(actual.Sum, expected) })
}

func callUsers(c *client, userCount int) (float64, error) {
	return c.timeToolCall("users", fmt.Sprintf(`{"count":%d}`, userCount), expectUsers(userCount, expectEqual))
}

type user struct {
	ID          int
	Name, Email string
	Score       float64
	Active      bool
}

// expectUsers returns a validator for the result of the users tool, which calls compare for each of userCount records.
func expectUsers(userCount int, compare func(actual, expected user) error) validator {
	return expectJSON(func(result struct{ Users []user }) error {
		err := expectEqual(len(result.Users), userCount)
		for i, actual := range result.Users {
			number := strconv.Itoa(i)
			err = cmp.Or(err, compare(actual, user{i, "user " + number, "user" + number + "@example.com", float64(i) / 2, i%2 == 0}))
		}
		return err
	})
}
