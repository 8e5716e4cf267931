package agentsession

import (
	"encoding/json"
	"fmt"
	"slices"

	"github.com/starhost-dev/starhost/hooks/agent"
	"github.com/starhost-dev/starhost/starhost"
	"github.com/starhost-dev/starhost/starhost/internal/datadir"
	"github.com/starhost-dev/starhost/starhost/internal/hostapi"
)

// A sessionState is the data that is stored between the events of a session.
type sessionState struct {
	// BlockedStopCount counts consecutive blocked stops. HasPromptSinceBlock is true if a prompt followed the last one.
	BlockedStopCount    int  `json:"blocks,omitempty"`
	HasPromptSinceBlock bool `json:"prompted,omitempty"`
	// ContextDigest is the digest of the ctx that was last sent to the model.
	ContextDigest string `json:"context,omitempty"`
	// StartPromptDigest is the digest of the prompt fragments that the start event sent. The next
	// event that reaches the model clears it.
	StartPromptDigest string `json:"start_prompt,omitempty"`
	// SubagentHasFragments is true once a subagent, which has no start event, has received the prompt fragments.
	SubagentHasFragments bool `json:"subagent_briefed,omitempty"`
	// HasPendingFragments and PendingMessages record the prompt fragments and the messages that an event could not deliver.
	HasPendingFragments bool     `json:"unbriefed,omitempty"`
	PendingMessages     []string `json:"held,omitempty"`
}

func (s sessionState) isEqual(other sessionState) bool {
	return s.BlockedStopCount == other.BlockedStopCount && s.HasPromptSinceBlock == other.HasPromptSinceBlock && s.ContextDigest == other.ContextDigest &&
		s.StartPromptDigest == other.StartPromptDigest && s.SubagentHasFragments == other.SubagentHasFragments &&
		s.HasPendingFragments == other.HasPendingFragments && slices.Equal(s.PendingMessages, other.PendingMessages)
}

// maxPendingBytes limits the total size of PendingMessages. JSON escaping can expand one byte
// to six, and a record is limited to 64 KiB.
const maxPendingBytes = 10_000

// keepNewestMessages returns the longest suffix of messages that fits in [maxPendingBytes].
// If the last message alone is too large, it is truncated.
func keepNewestMessages(messages []string) []string {
	remainingBytes := maxPendingBytes
	for i, message := range slices.Backward(messages) {
		if remainingBytes -= len(message) + 1; remainingBytes >= 0 {
			continue
		}
		if i == len(messages)-1 {
			return []string{agent.TruncateMiddle(message, maxPendingBytes-1)}
		}
		return messages[i+1:]
	}
	return messages
}

// A sessionRecord stores the [sessionState] of one session.
type sessionRecord struct{ file *datadir.Conversation }

// openSessionRecord returns the record of event's session. The user's hook and the project's hook,
// which has --trust, both receive each event, so they use separate records. So does each subagent.
func openSessionRecord(host *starhost.Host, event *agent.Event, hasTrustFlag bool) sessionRecord {
	return sessionRecord{hostapi.Get(host).GetDataDir().OpenConversation(host.Root(), fmt.Sprint(event.Agent.Name, hasTrustFlag, event.SessionID, event.SubagentID))}
}

func (r sessionRecord) readState() sessionState {
	data, _ := r.file.ReadRecord() // updateState reports an unusable directory
	return decodeState(data)
}

func (r sessionRecord) updateState(transform func(sessionState) sessionState) error {
	return r.file.UpdateRecord(func(oldData []byte) []byte {
		data, _ := json.Marshal(transform(decodeState(oldData))) // strings, ints and bools always marshal
		return data
	})
}

// decodeState returns the zero state if data is empty or corrupt.
func decodeState(data []byte) (state sessionState) {
	if len(data) == 0 || json.Unmarshal(data, &state) != nil {
		return sessionState{}
	}
	return state
}
