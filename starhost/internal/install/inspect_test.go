package install_test

import (
	"strings"
	"testing"

	"github.com/starhost-dev/starhost/hooks/agent"
	"github.com/starhost-dev/starhost/starhost/internal/install"
)

func TestCursorEventIsDuplicateOnlyInScopeWithCursorHooks(t *testing.T) {
	projectDir, homeDir := t.TempDir(), t.TempDir()
	t.Setenv("HOME", homeDir)
	t.Setenv("USERPROFILE", homeDir)
	t.Setenv("CURSOR_PROJECT_DIR", projectDir)
	const payload = "\ufeff" + `{"hook_event_name":"preToolUse","conversation_id":"s1","cursor_version":"3.15.6",` +
		`"workspace_roots":["/p"],"tool_name":"Shell","tool_input":{"command":"ls"},"cwd":""}` + "\r\n"
	readEvent := func(receiverName string, hasTrustFlag bool) *agent.Event {
		t.Helper()
		receiver := newInstaller(t, receiverName).Agent
		event, err := receiver.ReadEvent(strings.NewReader(payload), agent.ReadOptions{
			IsDuplicate: func(event *agent.Event) bool { return install.IsDuplicateEvent(receiver, event, hasTrustFlag) },
		})
		requireNoError(t, err)
		return event
	}
	expectSkipped := func(description string, byProjectHook, byUserHook bool) {
		t.Helper()
		for hasTrustFlag, expected := range map[bool]bool{true: byProjectHook, false: byUserHook} {
			event := readEvent("claude", hasTrustFlag)
			if event.Agent.Name != "cursor" || event.Skip != expected || string(event.EncodeReply(agent.Reply{})) != `{"permission":"allow"}`+"\n" {
				t.Errorf("%s, --trust %t: got %+v, expected a Cursor event with Skip %t", description, hasTrustFlag, event, expected)
			}
			if readEvent("cursor", hasTrustFlag).Skip {
				t.Errorf("%s, --trust %t: Cursor's own hook skipped the event", description, hasTrustFlag)
			}
		}
	}
	expectSkipped("no Cursor hooks", false, false)
	planAndApply(t, newInstaller(t, "cursor").PlanInstall, install.Options{ProjectDir: projectDir})
	expectSkipped("Cursor hooks in the project", true, false)
	planAndApply(t, newInstaller(t, "cursor").PlanInstall, install.Options{IsUserScope: true})
	expectSkipped("Cursor hooks in both scopes", true, true)
}
