// Package testkit provides stubs for commands, HTTP requests and forms, which scenarios and *_test.star files
// share. For *_test.star files it also provides the modules assert and vis.testing.
package testkit

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/netip"
	"slices"
	"strings"
	"sync"

	"github.com/starhost-dev/starhost/builtins/dialect"
	"github.com/starhost-dev/starhost/builtins/extension"
	"github.com/starhost-dev/starhost/builtins/shell"
	"github.com/starhost-dev/starhost/hooks"
	"github.com/starhost-dev/starhost/starhost"
)

// The kinds of [Stub] and [Request].
const (
	KindShell = "shell"
	KindHTTP  = "http"
)

// A Stub is a predefined response to a command or an HTTP request.
type Stub struct {
	Kind string
	// Pattern is a pattern that must occur in the command line, or in "METHOD URL". In it, * matches any text.
	Pattern string
	// ExpectedPatterns lists patterns that must occur in [Request.Text]. The test fails if a matching request lacks one.
	ExpectedPatterns []string
	// ExpectedUseCount is the number of requests that the stub must answer. 0 means one or more.
	ExpectedUseCount int
	// Err, if not empty, is the message of the error that the request fails with.
	Err string

	Result shell.Result // for Shell

	Status int // for HTTP
	Header http.Header
	Body   string

	useCount int
}

// A Request is a command or an HTTP request that a script made.
type Request struct {
	kind string
	// line is a command line, or a method and a URL.
	line string
	// Text is the whole request: line, the headers, a blank line and the body. The headers of a command are its
	// working directory and its non-inherited environment variables, and its body is stdin.
	Text string

	command     shell.Command // for Shell
	httpRequest *http.Request // for HTTP
	body        string
}

// A StubRegistry holds one test's stubs and form answers, and records the requests that the test makes. It is safe for
// concurrent use.
type StubRegistry struct {
	mu       sync.Mutex
	stubs    []*Stub
	answers  []starhost.Answer
	requests []Request
	// violations holds the errors for unexpected requests and forms. They are kept so that vis.catch cannot hide one.
	violations []error
}

// AddStub appends stub to the list of stubs.
func (k *StubRegistry) AddStub(stub Stub) {
	k.mu.Lock()
	defer k.mu.Unlock()
	k.stubs = append(k.stubs, &stub)
}

// AddAnswer appends answer to the queue of form answers.
func (k *StubRegistry) AddAnswer(answer starhost.Answer) {
	k.mu.Lock()
	defer k.mu.Unlock()
	k.answers = append(k.answers, answer)
}

// ListRequests returns every request so far, stubbed or not.
func (k *StubRegistry) ListRequests() []Request {
	k.mu.Lock()
	defer k.mu.Unlock()
	return slices.Clone(k.requests)
}

// CheckViolations returns an error for each request or form that did not match the test's stubs and answers.
func (k *StubRegistry) CheckViolations() error {
	k.mu.Lock()
	defer k.mu.Unlock()
	return errors.Join(k.violations...)
}

// CheckUnused returns an error for each stub that was used fewer times than required, and for any unused answers.
func (k *StubRegistry) CheckUnused() error {
	k.mu.Lock()
	defer k.mu.Unlock()
	var errs []error
	for _, stub := range k.stubs {
		if stub.useCount == 0 {
			errs = append(errs, fmt.Errorf("the %s stub %q was never used%s", stub.Kind, stub.Pattern, k.formatRequests(stub.Kind)))
		} else if stub.useCount < stub.ExpectedUseCount {
			errs = append(errs, fmt.Errorf("the %s stub %q was used %d of %d times", stub.Kind, stub.Pattern, stub.useCount, stub.ExpectedUseCount))
		}
	}
	if count := len(k.answers); count > 0 {
		errs = append(errs, fmt.Errorf("an answer was never asked for (%d left)", count))
	}
	return errors.Join(errs...)
}

// formatRequests lists the recorded requests of the given kind, for the error about an unused stub.
func (k *StubRegistry) formatRequests(kind string) string {
	var lines strings.Builder
	for _, request := range k.requests {
		if request.kind == kind {
			lines.WriteString("\n  " + request.line)
		}
	}
	if lines.Len() == 0 {
		return ""
	}
	return "; these were sent:" + lines.String()
}

func (k *StubRegistry) recordViolation(format string, args ...any) error {
	err := fmt.Errorf(format, args...)
	k.violations = append(k.violations, err)
	return err
}

func containsPattern(text, pattern string) bool { return hooks.MatchOpName("*"+pattern+"*", text) }

// matchStub records request, and returns the first stub that matches it and is not exhausted. It returns nil and
// no error if no stub matches and allowPassthrough is true.
func (k *StubRegistry) matchStub(request Request, allowPassthrough bool) (*Stub, error) {
	k.mu.Lock()
	defer k.mu.Unlock()
	k.requests = append(k.requests, request)
	var exhausted *Stub
	for _, stub := range k.stubs {
		if stub.Kind != request.kind || !containsPattern(request.line, stub.Pattern) {
			continue
		}
		if stub.ExpectedUseCount > 0 && stub.useCount == stub.ExpectedUseCount {
			exhausted = stub
			continue
		}
		stub.useCount++
		for _, expected := range stub.ExpectedPatterns {
			if !containsPattern(request.Text, expected) {
				return nil, k.recordViolation("the %s stub %q expected the request to contain %q, but got:\n%s", stub.Kind, stub.Pattern, expected, indentLines(request.Text))
			}
		}
		if stub.Err != "" {
			return nil, errors.New(stub.Err)
		}
		return stub, nil
	}
	switch {
	case exhausted != nil:
		return nil, k.recordViolation("the %s stub %q is exhausted, so %s has no response; add another stub, or increase its times", exhausted.Kind, exhausted.Pattern, request.line)
	case !allowPassthrough:
		return nil, k.recordViolation("no stub matches %s, and a test can only reach loopback", request.line)
	}
	return nil, nil
}

func indentLines(text string) string {
	return "  " + strings.ReplaceAll(strings.TrimSpace(text), "\n", "\n  ")
}

// InstallStubs returns a copy of opts whose Shell, Transport and Caller.Ask use k. A request that matches no stub and
// is allowed goes to the original Shell or Transport.
func (k *StubRegistry) InstallStubs(opts starhost.Options) starhost.Options {
	nextShell, environ := opts.Shell, opts.Environ
	opts.Shell = func(ctx context.Context, command shell.Command) (*shell.Result, error) {
		stub, err := k.matchStub(newCommandRequest(command, environ()), true)
		switch {
		case stub != nil:
			result := stub.Result
			result.Out = result.Stdout + result.Stderr
			return &result, nil
		case err == nil && nextShell != nil:
			return nextShell(ctx, command)
		}
		return nil, err
	}
	opts.Transport = stubTransport{k, cmp.Or[http.RoundTripper](opts.Transport, &http.Transport{DisableKeepAlives: true})}
	opts.Caller.Ask = k.answerForm
	return opts
}

func newCommandRequest(command shell.Command, inherited []string) Request {
	command.Env = slices.DeleteFunc(slices.Clone(command.Env), func(entry string) bool {
		return slices.Contains(inherited, entry) || entry == "PWD="+command.Dir
	})
	request := Request{kind: KindShell, line: cmp.Or(command.Line, strings.Join(command.Argv, " ")), command: command, body: string(command.Stdin)}
	request.Text = strings.Join(slices.Concat([]string{request.line, "cwd: " + command.Dir}, command.Env, []string{"", request.body}), "\n")
	return request
}

type stubTransport struct {
	kit         *StubRegistry
	passthrough http.RoundTripper
}

// RoundTrip implements [http.RoundTripper].
func (t stubTransport) RoundTrip(req *http.Request) (*http.Response, error) {
	request := Request{kind: KindHTTP, line: req.Method + " " + req.URL.String(), httpRequest: req.Clone(req.Context())}
	if req.Body != nil && req.Body != http.NoBody {
		body, err := io.ReadAll(req.Body)
		if err = cmp.Or(err, req.Body.Close()); err != nil {
			return nil, err
		}
		request.body, request.httpRequest.Body = string(body), io.NopCloser(strings.NewReader(string(body)))
	}
	var headers strings.Builder
	_ = req.Header.Write(&headers) // writing to a strings.Builder cannot fail
	request.Text = request.line + "\n" + strings.ReplaceAll(headers.String(), "\r\n", "\n") + "\n" + request.body

	address, _ := netip.ParseAddr(req.URL.Hostname()) // on error, the zero address is not loopback
	stub, err := t.kit.matchStub(request, address.IsLoopback() || req.URL.Hostname() == "localhost")
	switch {
	case err != nil:
		return nil, err
	case stub == nil:
		return t.passthrough.RoundTrip(request.httpRequest)
	}
	return &http.Response{StatusCode: stub.Status, Header: stub.Header.Clone(), Body: io.NopCloser(strings.NewReader(stub.Body)), Request: req}, nil
}

// answerForm returns the next queued answer, or an undeliverable answer if the queue is empty.
func (k *StubRegistry) answerForm(_ context.Context, form starhost.Form) (starhost.Answer, error) {
	k.mu.Lock()
	defer k.mu.Unlock()
	if len(k.answers) == 0 {
		return starhost.Answer{Reason: extension.AnswerUndeliverable}, nil
	}
	answer := k.answers[0]
	k.answers = k.answers[1:]
	fields := make([]string, len(form.Fields))
	for i, field := range form.Fields {
		fields[i] = field.Name
	}
	for name := range answer.Values {
		if !slices.Contains(fields, name) {
			return answer, k.recordViolation("the form %q has no field %q%s; it has %s", form.Title, name, dialect.FormatSuggestion(name, fields), strings.Join(fields, ", "))
		}
	}
	return answer, nil
}
