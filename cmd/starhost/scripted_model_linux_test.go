package main

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"strings"
	"sync"
	"testing"
)

// A toolCall is a tool call in a model response. The input is an object, or a string for a free-form tool.
type toolCall struct {
	namespace, name string
	input           any
}

// A modelAPI is the streaming protocol of one model provider.
type modelAPI struct {
	pathSuffix string
	// buildEvents returns the events of a response that contains call, or that ends the turn if call.name is empty.
	buildEvents func(id string, call toolCall) []object
}

// A scriptedModel responds to request n with calls[n], and ends the turn when calls is exhausted.
type scriptedModel struct {
	tb    testing.TB
	api   modelAPI
	calls []toolCall

	mu       sync.Mutex
	requests []string // the JSON request bodies
}

func (m *scriptedModel) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	var request struct{ Tools []json.RawMessage }
	body, err := io.ReadAll(r.Body)
	if cmp.Or(err, json.Unmarshal(body, &request)) != nil || !strings.HasSuffix(r.URL.Path, m.api.pathSuffix) {
		m.tb.Logf("not scripted: %s %s", r.Method, r.URL)
		http.NotFound(w, r)
		return
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	var call toolCall
	index := len(m.requests)
	if len(request.Tools) > 0 { // a request without tools is auxiliary, such as for a session title
		m.requests = append(m.requests, string(body))
		if index < len(m.calls) {
			call = m.calls[index]
		}
	}
	w.Header().Set("Content-Type", "text/event-stream")
	for _, event := range m.api.buildEvents(fmt.Sprint("step", index), call) {
		if name, ok := event["type"]; ok {
			fmt.Fprintf(w, "event: %s\n", name)
		}
		fmt.Fprintf(w, "data: %s\n\n", encodeJSON(event))
	}
}

func encodeJSON(value any) string {
	data, _ := json.Marshal(value) // the tests pass only JSON-serializable values
	return string(data)
}

func buildAnthropicEvents(id string, call toolCall) []object {
	block, delta, stopReason := object{"type": "text", "text": ""}, object{"type": "text_delta", "text": "Done with " + id}, "end_turn"
	if call.name != "" {
		block = object{"type": "tool_use", "id": "toolu_" + id, "name": call.name, "input": object{}}
		delta, stopReason = object{"type": "input_json_delta", "partial_json": encodeJSON(call.input)}, "tool_use"
	}
	usage := object{"input_tokens": 1, "output_tokens": 1}
	return []object{
		{"type": "message_start", "message": object{"id": "msg_" + id, "type": "message", "role": "assistant", "model": "scripted", "content": []object{}, "usage": usage}},
		{"type": "content_block_start", "index": 0, "content_block": block},
		{"type": "content_block_delta", "index": 0, "delta": delta},
		{"type": "content_block_stop", "index": 0},
		{"type": "message_delta", "delta": object{"stop_reason": stopReason}, "usage": usage},
		{"type": "message_stop"},
	}
}

func buildGeminiEvents(id string, call toolCall) []object {
	part := object{"text": "Done with " + id}
	if call.name != "" {
		part = object{"functionCall": object{"name": call.name, "args": call.input}}
	}
	return []object{{"candidates": []object{{"content": object{"role": "model", "parts": []object{part}}, "finishReason": "STOP"}}}}
}

func buildResponsesEvents(id string, call toolCall) []object {
	item := object{"type": "message", "id": id, "role": "assistant", "content": []object{{"type": "output_text", "text": "Done with " + id}}}
	switch input := call.input.(type) {
	case object:
		item = object{"type": "function_call", "call_id": id, "name": call.name, "arguments": encodeJSON(input)}
	case string:
		item = object{"type": "custom_tool_call", "call_id": id, "name": call.name, "input": input}
	}
	if call.namespace != "" {
		item["namespace"] = call.namespace
	}
	return []object{
		{"type": "response.created", "response": object{"id": id}},
		{"type": "response.output_item.done", "item": item},
		{"type": "response.completed", "response": object{"id": id}},
	}
}

func buildChatCompletionEvents(id string, call toolCall) []object {
	delta, finishReason := object{"role": "assistant", "content": "Done with " + id}, "stop"
	if call.name != "" {
		function := object{"name": call.name, "arguments": encodeJSON(call.input)}
		delta = object{"role": "assistant", "tool_calls": []object{{"index": 0, "id": id, "type": "function", "function": function}}}
		finishReason = "tool_calls"
	}
	return []object{{"id": id, "object": "chat.completion.chunk", "choices": []object{{"index": 0, "delta": delta, "finish_reason": finishReason}}}}
}
