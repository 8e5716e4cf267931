package starhost_test

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"strings"
	"testing"

	"github.com/starhost-dev/starhost/starhost"
)

// escapedSecret contains characters that encoders escape, between a prefix and a suffix that no
// encoder changes.
const escapedSecret = "opening<&\"\\\u2028closing"

func TestSecretsAreMaskedInEveryOutputField(t *testing.T) {
	for name, statement := range map[string]string{
		"link":     `vis.link("a://b", name = s, description = s, mime_type = s)`,
		"content":  `return vis.Embedded("a://b", s, mime_type = s)`,
		"form":     `vis.ask(s, [{"name": "n", "label": s, "default": s}])`,
		"options":  `vis.ask("t", [{"name": "n", "type": "multiselect", "options": [s, "b"], "default": [s]}])`,
		"activity": `vis.publish_activity(vis.ActivityPresentation(s, s, [vis.ActivityCode(s, language = s), vis.ActivityTable([s], [[s]])]))`,
		"log":      `vis.log("info", s, **{s: {s: [s]}})`,
		"messages": `vis.notify(s); vis.feedback(s)`,
		"failure":  `vis.fail(s, hint = s, data = {s: s})`,
		"mistake":  `return {}[s]`,
	} {
		t.Run(name, func(t *testing.T) {
			var output strings.Builder
			opts := starhost.Options{
				Environ: func() []string { return []string{"TOKEN=" + escapedSecret} },
				Logger:  slog.New(slog.NewTextHandler(&output, &slog.HandlerOptions{Level: slog.LevelDebug})),
				Caller: starhost.Caller{
					OnActivity: func(activity starhost.Activity) { fmt.Fprint(&output, activity) },
					OnNotice:   func(notice starhost.Notice) { fmt.Fprint(&output, notice) },
					Ask: func(_ context.Context, form starhost.Form) (starhost.Answer, error) {
						fmt.Fprint(&output, form)
						return starhost.Answer{}, nil
					},
				},
			}
			fixture := startHost(t, opts, "a.star", `
def use():
    """Use the secret."""
    s = vis.env.get("TOKEN")
    `+statement+`
vis.register_extension(vis.Extension("a", "A test.", symbols = [vis.Symbol(use)], secrets = ["TOKEN"]))`)
			result, err := fixture.Call(t.Context(), "use", nil)
			fmt.Fprint(&output, string(result.JSON()), result.Links, result.ResponseMetadata, err)
			if callErr, ok := errors.AsType[*starhost.Error](err); ok {
				fmt.Fprint(&output, callErr.Hint, string(callErr.Data))
			}
			if actual := output.String(); strings.Contains(actual, "closing") || !strings.Contains(actual, "TOKEN") {
				t.Errorf("got %s, expected the secret's name instead of its value", actual)
			}
		})
	}
}

func TestLogDoesNotModifyFieldSlice(t *testing.T) {
	fields := append(make([]slog.Attr, 0, 2), slog.String("token", escapedSecret))
	opts := newGoExtensionOptions(newGoTool("log", func(ctx context.Context, _ noArguments) (bool, error) {
		starhost.ScopeOf(ctx).Log(slog.LevelInfo, "hello", fields...)
		return true, nil
	}))
	opts.Extensions[0].Secrets, opts.Environ = []string{"TOKEN"}, func() []string { return []string{"TOKEN=" + escapedSecret} }
	startHost(t, opts).expectResult("log", nil, "true")
	if actual := fields[:2]; actual[0].Value.String() != escapedSecret || actual[1].Key != "" {
		t.Errorf("Log modified the handler's slice: %v", actual)
	}
}

func TestErrorExcerptsLeakNoPartialSecret(t *testing.T) {
	secret := "QZ!" + strings.Repeat("QZ", 40)
	fixture := startHost(t, starhost.Options{Environ: func() []string { return []string{"TOKEN=" + secret} }}, "a.star", `
def use(index: int):
    """Use the secret."""
    s = vis.env.get("TOKEN")
    return [lambda: base64.b64decode(s), lambda: shlex.split("'" + s), lambda: fail(re.match(".*", s))][index]()
vis.register_extension(vis.Extension("a", "A test.", symbols = [vis.Symbol(use)], secrets = ["TOKEN"]))`)
	for index, expected := range []string{"invalid or incomplete base64", "no closing '", "re.Match"} {
		_, err := fixture.Call(t.Context(), "use", map[string]any{"index": index})
		if message := fmt.Sprint(err); strings.Contains(message, "QZ") || !strings.Contains(message, expected) {
			t.Errorf("got %s, expected %q and no part of the secret", message, expected)
		}
	}
}
