//go:build unix

package starhost_test

import (
	"encoding/base64"
	"fmt"
	"strings"
	"testing"

	"github.com/starhost-dev/starhost/starhost"
)

const shellExtension = `
def run(command: str, background: bool = False, check: bool = False):
    """Run a command."""
    process = vis.shell(command, background = background, check = check)
    result = process.wait() if background else process
    return [result.stdout, result.stderr, result.out, process.logs() if background else ""]
vis.register_extension(vis.Extension("a", "A test.", symbols = [vis.Symbol(run)], secrets = ["TOKEN"],
    op_hooks = [vis.Guard(["shell"], lambda call: vis.block(vis.shell(call.args["command"]).out))]))`

func TestOutputTruncationLeaksNoPartialSecret(t *testing.T) {
	// Only the secret contains capital letters. Its suffix equals its prefix, so a complete
	// occurrence also matches as a truncated one.
	const secret, outputLimit = "QZX JWK\nVYQZ", 40
	encoded := base64.StdEncoding.EncodeToString([]byte(secret))
	fixture := startHost(t, starhost.Options{
		Limits: starhost.Limits{Output: outputLimit}, Environ: func() []string { return []string{"TOKEN=" + secret} },
	}, "a.star", shellExtension)
	for _, secretText := range []string{secret, encoded} {
		for offset := range outputLimit/2 + 1 {
			padding := strings.Repeat(".", offset)
			command := fmt.Sprintf("printf %%s '%s'", padding+secretText+strings.Repeat(".", outputLimit*2)+secretText+padding)
			if offset%2 == 1 {
				command += " >&2"
			}
			result, err := fixture.Call(t.Context(), "run", map[string]any{"command": command, "background": offset%3 == 0})
			output := strings.ReplaceAll(string(result.JSON()), "[secret TOKEN]", "")
			if err != nil || output != strings.ToLower(output) || !strings.Contains(output, padding+`\n[... `) && !strings.Contains(output, `.\n[... `) {
				t.Errorf("offset %d: got %s and error %v, expected truncated output without any part of %q", offset, result.JSON(), err, secretText)
			}
		}
	}
}

func TestShellErrorLeaksNoLineOfMultilineSecret(t *testing.T) {
	fixture := startHost(t, starhost.Options{Environ: func() []string { return []string{"TOKEN=FIRST\nSECOND\nTHIRD"} }}, "a.star", shellExtension)
	_, err := fixture.Call(t.Context(), "run", map[string]any{"command": `echo "$TOKEN"; i=0; while [ $((i += 1)) -le 18 ]; do echo $i; done; exit 1`, "check": true})
	expectError(t, err, starhost.CodeFailed, "exit status 1\n1\n2\n", "\n18")
}

func TestOutputTruncationLeaksNoPartialTokenUnderStrictPolicy(t *testing.T) {
	fixture := startHost(t, starhost.Options{Policy: starhost.PolicyStrict, Limits: starhost.Limits{Output: 40}}, "a.star", shellExtension)
	token := "ghp_" + strings.Repeat("A1", 18)
	outcome, _ := fixture.Emit(t.Context(), starhost.Op{Name: "shell", Args: map[string]any{"command": "echo first " + token + " " + token + " last"}})
	if expected := "first \n[... 81 bytes cut ...]\n last"; outcome.Reason != expected {
		t.Errorf("got the reason %q, expected %q", outcome.Reason, expected)
	}
}
