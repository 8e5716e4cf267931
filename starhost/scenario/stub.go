package scenario

import (
	"cmp"
	"encoding/json"
	"fmt"
	"net/http"
	"strconv"
	"strings"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/starhost-dev/starhost/builtins/extension"
	"github.com/starhost-dev/starhost/starhost"
	"github.com/starhost-dev/starhost/starhost/internal/testkit"
)

const (
	stubUsage = "usage: stub shell MATCH [stdout=TEXT] [stderr=TEXT] [exit=N] [timed_out=true] [sent=TEXT]... [times=N] [error=TEXT]\n" +
		"       stub http MATCH [body=TEXT] [status=N] [header='NAME: VALUE']... [sent=TEXT]... [times=N] [error=TEXT]"
	answerUsage = "usage: answer NAME=VALUE... | JSON | declined | cancelled"
)

// parseOption splits arg as KEY=VALUE. The value @FILE is replaced by the content of FILE, and a leading @@
// is an escape for a literal @.
func parseOption(ts *testscript.TestScript, arg, usage string) (key, value string) {
	key, value, ok := strings.Cut(arg, "=")
	if !ok {
		ts.Fatalf("got %q, expected KEY=VALUE; put a value that contains spaces in single quotes\n%s", arg, usage)
	}
	if fileName, ok := strings.CutPrefix(value, "@"); ok {
		if value = fileName; !strings.HasPrefix(fileName, "@") {
			value = ts.ReadFile(fileName)
		}
	}
	return key, value
}

func (s *session) runStubCommand(ts *testscript.TestScript, args []string) {
	if len(args) < 2 || args[0] != testkit.KindShell && args[0] != testkit.KindHTTP {
		ts.Fatalf("%s", stubUsage)
	}
	stub := testkit.Stub{Kind: args[0], Pattern: args[1], ExpectedUseCount: 1, Status: http.StatusOK, Header: http.Header{}}
	keys := []string{"stdout", "stderr", "exit", "timed_out"}
	if stub.Kind == testkit.KindHTTP {
		keys = []string{"body", "status", "header"}
	}
	for _, arg := range args[2:] {
		key, value := parseOption(ts, arg, stubUsage)
		ts.Check(extension.ValidateEnum("option", key, append(keys, "sent", "times", "error")...))
		if err := setStubOption(&stub, key, value); err != nil {
			ts.Fatalf("%s: %v", key, err)
		}
	}
	s.kit.AddStub(stub)
}

func setStubOption(stub *testkit.Stub, key, value string) (err error) {
	switch key {
	case "stdout":
		stub.Result.Stdout = value
	case "stderr":
		stub.Result.Stderr = value
	case "exit":
		stub.Result.Exit, err = parseNonNegativeInt(value)
	case "timed_out":
		stub.Result.TimedOut, err = value == "true", extension.ValidateEnum("value", value, "true", "false")
	case "body":
		stub.Body = value
	case "status":
		stub.Status, err = parseNonNegativeInt(value)
	case "header":
		name, headerValue, ok := strings.Cut(value, ":")
		if !ok {
			return fmt.Errorf("got %q, expected 'NAME: VALUE'", value)
		}
		stub.Header.Add(name, strings.TrimSpace(headerValue))
	case "sent":
		stub.ExpectedPatterns = append(stub.ExpectedPatterns, value)
	case "times":
		stub.ExpectedUseCount, err = parseNonNegativeInt(value)
	case "error":
		stub.Err = value
	}
	return err
}

func parseNonNegativeInt(text string) (int, error) {
	number, err := strconv.Atoi(text)
	if err != nil || number < 0 {
		return 0, fmt.Errorf("got %q, expected a whole number", text)
	}
	return number, nil
}

func (s *session) runSentCommand(ts *testscript.TestScript, args []string) {
	if len(args) > 0 {
		ts.Fatalf("usage: sent")
	}
	stdout := ts.Stdout()
	for _, request := range s.kit.ListRequests() {
		fmt.Fprintln(stdout, strings.TrimSpace(request.Text))
	}
}

func (s *session) runAnswerCommand(ts *testscript.TestScript, args []string) {
	answer := starhost.Answer{Reason: extension.AnswerSubmitted, Values: map[string]any{}}
	switch firstArg := cmp.Or(args...); {
	case len(args) == 1 && (firstArg == extension.AnswerDeclined || firstArg == extension.AnswerCancelled):
		answer.Reason = firstArg
	case len(args) == 1 && strings.HasPrefix(firstArg, "{"):
		var values map[string]json.RawMessage
		ts.Check(json.Unmarshal([]byte(firstArg), &values))
		for name, value := range values {
			answer.Values[name] = value
		}
	default:
		for _, arg := range args {
			name, value := parseOption(ts, arg, answerUsage)
			answer.Values[name] = value
		}
	}
	s.kit.AddAnswer(answer)
}
