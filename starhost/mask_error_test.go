package starhost_test

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"strings"
	"testing"

	"github.com/starhost-dev/starhost/starhost"
)

const plainSecret = "hunter2-4f9a71"

// formatErrorTree returns the text and the fields of every error under err.
func formatErrorTree(err error) string {
	text := fmt.Sprintf("%v\n%#v\n", err, err)
	switch err := err.(type) { //nolint:errorlint // inspects one node of the tree
	case interface{ Unwrap() error }:
		text += formatErrorTree(err.Unwrap())
	case interface{ Unwrap() []error }:
		for _, cause := range err.Unwrap() {
			text += formatErrorTree(cause)
		}
	}
	return text
}

func startHostWithSecret(t *testing.T, logger *slog.Logger, produceError func() error, files ...string) *hostFixture {
	opts := newGoExtensionOptions(newGoTool("fail_in_go", func(context.Context, noArguments) (bool, error) { return false, produceError() }))
	opts.Extensions[0].Secrets, opts.Environ = []string{"TOKEN"}, func() []string { return []string{"TOKEN=" + plainSecret} }
	opts.Logger = logger
	return startHost(t, opts, files...)
}

func TestSecretsAreMaskedInErrorChain(t *testing.T) {
	sentinel := errors.New("rejected " + plainSecret)
	for name, produceError := range map[string]func() error{
		"wrapped": func() error { return fmt.Errorf("log in: %w", sentinel) },
		"joined":  func() error { return errors.Join(fs.ErrClosed, fmt.Errorf("log in: %w", sentinel)) },
		"typed":   func() error { return &fs.PathError{Op: "open", Path: plainSecret, Err: sentinel} },
		"coded": func() error {
			return errors.Join(&starhost.Error{Code: "a", Message: plainSecret}, &starhost.Error{Code: "b", Hint: plainSecret})
		},
		"panic": func() error { panic(plainSecret) },
	} {
		t.Run(name, func(t *testing.T) {
			fixture := startHostWithSecret(t, nil, produceError, "a.star", `
def relay():
    """Relay the failure."""
    vis.call("fail_in_go")
def fail_in_script():
    """Fail with the secret."""
    return {}[vis.env.get("TOKEN")]
vis.register_extension(vis.Extension("a", "A test.", symbols = [vis.Symbol(relay), vis.Symbol(fail_in_script)], secrets = ["TOKEN"],
    op_hooks = [vis.Guard(["shell"], lambda call: relay())]))`)
			_, directErr := fixture.Call(t.Context(), "fail_in_go", nil)
			_, relayedErr := fixture.Call(t.Context(), "relay", nil)
			_, scriptErr := fixture.Call(t.Context(), "fail_in_script", nil)
			outcome, guardErr := fixture.Emit(t.Context(), starhost.Op{Name: "shell", Args: map[string]any{"command": "true"}})
			if len(outcome.Verdicts) != 1 {
				t.Fatalf("got %+v, expected one verdict", outcome)
			}
			for _, err := range []error{directErr, relayedErr, scriptErr, guardErr, outcome.Verdicts[0].Err} {
				if tree := formatErrorTree(err); strings.Contains(tree, plainSecret) || !strings.Contains(tree, "[secret TOKEN]") {
					t.Errorf("expected only the masked secret in:\n%s", tree)
				}
			}
			if expected := name != "coded" && name != "panic"; errors.Is(directErr, sentinel) != expected || errors.Is(relayedErr, sentinel) != expected {
				t.Errorf("expected errors.Is(err, sentinel) to be %v for %v and %v", expected, directErr, relayedErr)
			}
		})
	}
}

func TestMaskingKeepsTheTypeOfACauseWithoutSecrets(t *testing.T) {
	cause := &fs.PathError{Op: "open", Path: "config", Err: context.DeadlineExceeded}
	_, err := startHostWithSecret(t, nil, func() error { return fmt.Errorf("use %s: %w", plainSecret, cause) }).Call(t.Context(), "fail_in_go", nil)
	expectError(t, err, starhost.CodeTimeout, "use [secret TOKEN]")
	if actualCause, _ := errors.AsType[*fs.PathError](err); actualCause != cause || !errors.Is(err, context.DeadlineExceeded) {
		t.Errorf("got the cause %v, expected %v", actualCause, cause)
	}
}

func TestPanicInAGoToolIsLoggedWithItsStack(t *testing.T) {
	var log strings.Builder
	fixture := startHostWithSecret(t, slog.New(slog.NewTextHandler(&log, nil)), func() error { panic("bad " + plainSecret) })
	fixture.expectCallError("fail_in_go", nil, starhost.CodeFailed, "panic: bad [secret TOKEN]")
	for _, expected := range []string{`level=ERROR msg="panic: bad [secret TOKEN]" extension=native stack="goroutine `, t.Name() + ".func1", "mask_error_test.go:"} {
		if !strings.Contains(log.String(), expected) {
			t.Errorf("expected %s in the log:\n%s", expected, &log)
		}
	}
}

func TestZeroResultIsNone(t *testing.T) {
	result, err := startHost(t, starhost.Options{Middleware: []starhost.Middleware{func(starhost.CallFunc) starhost.CallFunc {
		return func(context.Context, starhost.Request) (*starhost.Result, error) { return &starhost.Result{}, nil }
	}}}).Call(t.Context(), "any", nil)
	var decoded any = "unchanged"
	if err := errors.Join(err, result.Decode(&decoded)); err != nil {
		t.Fatal(err)
	}
	_, isString := result.Text()
	if string(result.JSON()) != "null" || result.Value() != nil || decoded != nil || isString || result.Content() != nil || result.Spec() != nil {
		t.Errorf("got JSON %s, value %v and decoded value %v, expected None", result.JSON(), result.Value(), decoded)
	}
}
