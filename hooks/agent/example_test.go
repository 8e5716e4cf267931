package agent_test

import (
	"fmt"
	"log"
	"strings"

	"github.com/starhost-dev/starhost/hooks"
	"github.com/starhost-dev/starhost/hooks/agent"
)

func Example() {
	stdin := strings.NewReader(`{"hook_event_name": "BeforeTool",
		"tool_name": "run_shell_command", "tool_input": {"command": "make deploy"}}`)

	gemini, err := agent.FindByName("gemini")
	if err != nil {
		log.Fatal(err)
	}
	event, err := gemini.ReadEvent(stdin, agent.ReadOptions{})
	if err != nil {
		log.Fatal(err)
	}
	var reply agent.Reply
	for _, op := range event.Ops {
		if op.Name == hooks.Shell && op.Args["command"] == "make deploy" {
			reply = agent.Reply{Decision: hooks.Block, Reason: "Deploys are frozen."}
		}
	}
	fmt.Printf("%s", event.EncodeReply(reply))
	// Output: {"decision":"deny","reason":"Deploys are frozen."}
}
