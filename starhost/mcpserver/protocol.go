package mcpserver

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"reflect"
	"slices"
	"strings"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"
)

// This file implements the checks of the MCP specification that the SDK omits, or for which it returns the wrong error.

const (
	versionHeader = "Mcp-Protocol-Version"
	sessionHeader = "Mcp-Session-Id"
)

// validateParams rejects a request with an invalid log level or list cursor.
func validateParams(request mcp.Request) error {
	params := request.GetParams()
	if params == nil || reflect.ValueOf(params).IsNil() { // a request without params has a nil pointer
		return nil
	}
	var cursor string
	switch params := params.(type) {
	case *mcp.SetLoggingLevelParams: //nolint:staticcheck // deprecated by 2026-07-28, and still in use
		return validateLogLevel(string(params.Level))
	case *mcp.ListToolsParams:
		cursor = params.Cursor
	case *mcp.ListPromptsParams:
		cursor = params.Cursor
	case *mcp.ListResourcesParams:
		cursor = params.Cursor
	case *mcp.ListResourceTemplatesParams:
		cursor = params.Cursor
	}
	if cursor != "" {
		return newInvalidParamsError("invalid cursor %q: every list has one page, so this server issues no cursors", cursor)
	}
	if level := params.GetMeta()[mcp.MetaKeyLogLevel]; level != nil { //nolint:staticcheck // as above
		return validateLogLevel(fmt.Sprint(level))
	}
	return nil
}

func validateLogLevel(level string) error {
	levels := []string{"debug", "info", "notice", "warning", "error", "critical", "alert", "emergency"}
	if slices.Contains(levels, level) {
		return nil
	}
	return newInvalidParamsError("invalid log level %q: expected one of %s", level, strings.Join(levels, ", "))
}

// requireValidVersion forwards requests with a valid protocol version to next, and rejects the others with status 400.
func (s *Server) requireValidVersion(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, err := io.ReadAll(http.MaxBytesReader(w, r.Body, int64(s.opts.MaxMessage)))
		if err != nil {
			status := http.StatusBadRequest
			if _, isTooLarge := errors.AsType[*http.MaxBytesError](err); isTooLarge {
				status = http.StatusRequestEntityTooLarge
			}
			http.Error(w, "read request body: "+err.Error(), status)
			return
		}
		if versionErr := validateVersion(r.Header, body); versionErr != nil {
			w.Header().Set("Content-Type", "application/json")
			w.WriteHeader(http.StatusBadRequest)
			_, _ = w.Write((&messageError{findMessageID(body), *versionErr}).encodeResponse()) // fails only if the client has disconnected
			return
		}
		r = r.WithContext(r.Context()) // a handler must not modify the request that it is given
		r.Body = io.NopCloser(bytes.NewReader(body))
		next.ServeHTTP(w, r)
	})
}

// validateVersion checks the version header against the supported versions and against the version in the body's _meta.
func validateVersion(header http.Header, body []byte) *jsonrpc.Error {
	headerVersion := header.Get(versionHeader)
	bodyVersion := unquoteString(findMember(body, "params", "_meta", mcp.MetaKeyProtocolVersion))
	supportedVersions := mcp.SupportedProtocolVersions()
	switch {
	case headerVersion == "":
		// Before 2026-07-28 the header is optional within a session, and in the two requests that may precede one.
		method := unquoteString(findMember(body, "method"))
		if bodyVersion == "" && (header.Get(sessionHeader) != "" || method == "" || method == "initialize" || method == "ping") {
			return nil
		}
		return &jsonrpc.Error{Code: mcp.CodeHeaderMismatch, Message: "the " + versionHeader + " header is missing"}
	case bodyVersion != "" && bodyVersion != headerVersion:
		message := fmt.Sprintf("the %s header is %q, but the version in _meta is %q", versionHeader, headerVersion, bodyVersion)
		return &jsonrpc.Error{Code: mcp.CodeHeaderMismatch, Message: message}
	case !slices.Contains(supportedVersions, headerVersion):
		data, _ := json.Marshal(mcp.UnsupportedProtocolVersionData{Supported: supportedVersions, Requested: headerVersion}) // strings always encode
		return &jsonrpc.Error{Code: mcp.CodeUnsupportedProtocolVersion, Message: fmt.Sprintf("unsupported protocol version %q", headerVersion), Data: data}
	}
	return nil
}
