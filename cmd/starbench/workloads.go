package main

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"strconv"
	"strings"
)

func listSeries() []series {
	return []series{
		{"grow-state-fill", "`call` writes every key", "key", 100_000, false, measureStateFill},
		{"grow-state-scan", "`call` reads every key", "key", 100_000, false, measureStateScan},
		{"grow-state-read", "MCP call reads one key", "key", 100_000, true, measureStateRead},
		{"grow-state-write", "MCP call writes one key", "key", 100_000, true, measureStateIncrement("fill_keys", "increment_key")},
		{"grow-state-list", "MCP call changes one item of a stored list", "item", 100_000, false, measureStateIncrement("fill_list", "increment_item")},
		{"grow-hooks", "MCP call runs guards", "guard", 1000, false, measureGuardChain},
		{"grow-hook", "`hook`, each extension with a guard", "extension", 1000, false, func(p *project, size int) (measureFunc, error) { return measureStarhostGuard(size, true)(p) }},
		{"grow-list", "`list`", "extension", 1000, false, measureListCommand},
		{"grow-doc", "`doc` of one tool", "extension", 1000, false, measureDocCommand},
		{"grow-check", "`check`", "extension", 1000, false, measureCheckCommand},
		{"grow-test", "`test` of functions", "test", 1000, false, measureTestFunctions},
		{"grow-scenarios", "`test` of scenarios", "scenario", 100, false, measureTestScenarios},
		{"grow-eval", "`eval` calls a tool", "call", 10_000, false, measureEvalCalls},
		{"grow-records", "`call` returns records", "record", 100_000, false, measureUsersWithPolicy("open", expectEqual)},
		{"grow-strict", "`call` returns records, masked by `strict`", "record", 100_000, false, measureUsersWithPolicy("strict", expectMaskedUser)},
		{"grow-http", "MCP over HTTP returns records", "record", 10_000, false, measureUsersOverHTTP},
		{"grow-tools", "MCP lists the tools", "extension", 1000, false, measureToolListing},
		{"grow-save", "Reload latency after one file write", "extension", 1000, true, measureReloadWithExtensions},
		{"grow-result", "`call` returns strings", "kB", 50_000, false, measureCommandLines},
		{"grow-mcp-result", "MCP call returns strings", "kB", 50_000, false, measureMCPLines},
	}
}

func buildCallArgv(p *project, tool string, size int) []string {
	return p.buildStarhostArgv("call", tool, strconv.Itoa(size))
}

// measureStateFill measures writing size keys. It deletes the stored state before each run.
func measureStateFill(p *project, size int) (measureFunc, error) {
	fill := p.measureCommand(buildCallArgv(p, "fill_keys", size), expectOutput(strconv.Itoa(size)))
	return func() (float64, error) {
		if err := os.RemoveAll(p.home); err != nil {
			return 0, err
		}
		return fill()
	}, p.addScripts("workloads.star")
}

// populateState calls tool with size in a separate process, to write the initial state.
func populateState(p *project, tool string, size int) error {
	if err := p.addScripts("workloads.star"); err != nil {
		return err
	}
	_, err := p.measureCommand(buildCallArgv(p, tool, size), expectOutput(strconv.Itoa(size)))()
	return err
}

func measureStateScan(p *project, size int) (measureFunc, error) {
	return p.measureCommand(p.buildStarhostArgv("call", "sum_values"), expectOutput(strconv.Itoa(size*(size-1)/2))), populateState(p, "fill_keys", size)
}

// connectStarhost starts starhost serve and opens a session. If setupErr is not nil, it returns that error instead.
func connectStarhost(p *project, setupErr error) (*client, error) {
	if setupErr != nil {
		return nil, setupErr
	}
	c, _, err := p.connectStdio(p.buildStarhostArgv("serve"))
	return c, err
}

func expectIntResult(expected int) validator {
	return expectJSON(func(actual struct{ Result int }) error { return expectEqual(actual.Result, expected) })
}

func measureStateRead(p *project, size int) (measureFunc, error) {
	c, err := connectStarhost(p, populateState(p, "fill_keys", size))
	return func() (float64, error) {
		const stride = 7919 // a prime, so that reads are distributed over all keys
		i := c.lastID * stride % size
		return c.timeToolCall("read_key", fmt.Sprintf(`{"i":%d}`, i), expectIntResult(i))
	}, err
}

// measureStateIncrement measures incrementTool, which increments a value in the state that fillTool wrote.
func measureStateIncrement(fillTool, incrementTool string) func(*project, int) (measureFunc, error) {
	return func(p *project, size int) (measureFunc, error) {
		c, err := connectStarhost(p, populateState(p, fillTool, size))
		count := 0
		return func() (float64, error) {
			count++
			return c.timeToolCall(incrementTool, "{}", expectIntResult(count))
		}, err
	}
}

func measureGuardChain(p *project, size int) (measureFunc, error) {
	c, err := connectStarhost(p, errors.Join(p.addScripts("server.star"), p.writeFile(getScriptPath("hooks.star"), readScript("hooks.star", "COUNT", strconv.Itoa(size)))))
	if err != nil {
		return nil, err
	}
	_, err = c.timeRequest("tools/call", formatCallParams("add", fmt.Sprintf(`{"a":%d,"b":0}`, -size)), expectSubstring(fmt.Sprintf("Blocked by guard %d.", size)))
	return func() (float64, error) { return callAdd(c) }, err
}

func measureListCommand(p *project, size int) (measureFunc, error) {
	return p.measureCommand(p.buildStarhostArgv("list"), func(out []byte) error {
		return expectEqual(strings.Count(string(out), ".find"), size)
	}), p.addGeneratedExtensions(size, false)
}

func measureDocCommand(p *project, size int) (measureFunc, error) {
	last := formatExtensionName(size - 1)
	return p.measureCommand(p.buildStarhostArgv("doc", last+".find"), expectSubstring("List the notes of "+last)), p.addGeneratedExtensions(size, false)
}

func measureCheckCommand(p *project, size int) (measureFunc, error) {
	return p.measureCommand(p.buildStarhostArgv("check"), expectOutput("ok")), p.addGeneratedExtensions(size, true)
}

func measureTestCommand(p *project, size int) measureFunc {
	return p.measureCommand(p.buildStarhostArgv("test", "--json"), expectJSON(func(actual struct{ Passed int }) error { return expectEqual(actual.Passed, size) }))
}

func measureTestFunctions(p *project, size int) (measureFunc, error) {
	var tests strings.Builder
	for i := range size {
		fmt.Fprintf(&tests, "def test_%d():\n    assert.eq(vis.call(\"add\", %[1]d, 1).sum, %d)\n\n", i, i+1)
	}
	return measureTestCommand(p, size), errors.Join(p.addScripts("server.star"), p.writeFile(getScriptPath("server_test.star"), tests.String()))
}

func measureTestScenarios(p *project, size int) (measureFunc, error) {
	err := p.addScripts("server.star")
	for i := range size {
		err = cmp.Or(err, p.writeFile(fmt.Sprintf("%sadd%d.txtar", extensionsDir, i), fmt.Sprintf("call add %d 1\nstdout '\"sum\": %d$'\n", i, i+1)))
	}
	return measureTestCommand(p, size), err
}

func measureEvalCalls(p *project, size int) (measureFunc, error) {
	code := fmt.Sprintf("sum([add(i, 1).sum for i in range(%d)])", size)
	return p.measureCommand(p.buildStarhostArgv("eval", code), expectOutput(strconv.Itoa(size*(size+1)/2))), p.addScripts("server.star")
}

func measureUsersWithPolicy(policy string, compare func(actual, expected user) error) func(*project, int) (measureFunc, error) {
	return func(p *project, size int) (measureFunc, error) {
		return p.measureCommand(append(buildCallArgv(p, "users", size), "--policy", policy), expectUsers(size, compare)), p.addScripts("server.star")
	}
}

// expectMaskedUser checks that actual.Email is a pseudonym, and that the other fields equal those of expected.
func expectMaskedUser(actual, expected user) error {
	if !strings.HasPrefix(actual.Email, "email_") || strings.Contains(actual.Email, "@") {
		return fmt.Errorf("got %q, expected a pseudonym", actual.Email)
	}
	actual.Email = expected.Email
	return expectEqual(actual, expected)
}

func measureUsersOverHTTP(p *project, size int) (measureFunc, error) {
	if err := p.addScripts("server.star"); err != nil {
		return nil, err
	}
	c, err := p.connectHTTP()
	return func() (float64, error) { return callUsers(c, size) }, err
}

// measureToolListing measures the total time of all pages of tools/list.
func measureToolListing(p *project, size int) (measureFunc, error) {
	c, err := connectStarhost(p, p.addGeneratedExtensions(size, false))
	return func() (total float64, _ error) {
		for toolCount, params := 0, "{}"; ; {
			var page toolList
			seconds, err := c.timeRequest("tools/list", params, expectJSON(func(actual toolList) error { page = actual; return nil }))
			total, toolCount = total+seconds, toolCount+len(page.Tools)
			if err != nil || page.NextCursor == "" {
				return total, cmp.Or(err, expectEqual(toolCount, 2*size))
			}
			params = fmt.Sprintf(`{"cursor":%s}`, encodeJSON(page.NextCursor))
		}
	}, err
}

func measureReloadWithExtensions(p *project, size int) (measureFunc, error) {
	if err := p.addGeneratedExtensions(size-1, false); err != nil {
		return nil, err
	}
	return measureReloadLatency(newStarhostFramework())(p)
}

func measureCommandLines(p *project, size int) (measureFunc, error) {
	return p.measureCommand(buildCallArgv(p, "list_lines", size), expectJSON(func(actual []string) error { return validateLines(actual, size) })), p.addScripts("workloads.star")
}

func measureMCPLines(p *project, size int) (measureFunc, error) {
	c, err := connectStarhost(p, p.addScripts("workloads.star"))
	validate := expectJSON(func(actual struct{ Result []string }) error { return validateLines(actual.Result, size) })
	return func() (float64, error) {
		return c.timeToolCall("list_lines", fmt.Sprintf(`{"count":%d}`, size), validate)
	}, err
}

func validateLines(lines []string, size int) error {
	err, padding := expectEqual(len(lines), size), strings.Repeat("lorem ipsum", 90)
	for i, line := range lines {
		err = cmp.Or(err, expectEqual(line, strconv.Itoa(1_000_000_000+i)+padding))
	}
	return err
}
