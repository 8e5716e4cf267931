package builtins

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"go.starlark.net/starlark"

	"github.com/starhost-dev/starhost/builtins/contract"
	"github.com/starhost-dev/starhost/builtins/dialect"
	"github.com/starhost-dev/starhost/builtins/extension"
)

func newHTTPModule() *contract.Module {
	const requestParams = "url: str, params: dict = {}, headers: dict = {}, timeout: float = 30, json = None, body: str | bytes = None) -> vis.http.Response"
	signature := dialect.DeclareSignature("(" + requestParams)
	return &contract.Module{
		Name: "vis.http",
		Doc: "Sends HTTP requests. `params` is added to the URL's query, and `json` is encoded and sent as the body. The request's headers " +
			"are not forwarded when a redirect leads to another host.\n\n" +
			"Each function returns a response with `status ok headers text json() bytes()`, even for an error status. `text` is decoded " +
			"from the charset that the response declares, and `bytes()` returns the undecoded body. Header names are case-insensitive. A " +
			"repeated header is one comma-separated string; `headers.get_all(name)` returns its values as a list, which is needed for " +
			"`Set-Cookie`.",
		Members: []contract.Member{
			{Name: "get", Signature: signature, Fn: newRequestBuiltin(http.MethodGet), Doc: "Sends a GET request."},
			{Name: "post", Signature: signature, Fn: newRequestBuiltin(http.MethodPost), Doc: "Sends a POST request."},
			{Name: "request", Signature: dialect.DeclareSignature("(method: str, " + requestParams), Fn: newRequestBuiltin(""), Doc: "Sends a request with any method."},
		},
	}
}

func newRequestBuiltin(method string) contract.BuiltinFunc {
	return wrapEffectBuiltin(extension.Network, func(call *builtinCall) (response starlark.Value, _ error) {
		req, timeout, err := unpackRequest(call, method)
		if err != nil {
			return nil, err
		}
		err = call.RunBlockingCall(func(ctx context.Context) (err error) {
			ctx, cancel := context.WithTimeout(ctx, timeout)
			defer cancel()
			if response, err = sendRequest(call, req.WithContext(ctx)); errors.Is(err, context.DeadlineExceeded) {
				err = extension.Errorf(extension.CodeTimeout, "%s did not respond within %s", req.URL.Host, timeout)
			}
			return err
		})
		return response, call.WrapError(err)
	})
}

func unpackRequest(call *builtinCall, method string) (*http.Request, time.Duration, error) {
	var (
		rawURL          string
		params, headers pairsArg
		timeout                        = secondsArg(30 * time.Second)
		payload         starlark.Value = starlark.None
		body            bytesArg
		leadingTargets  []any
	)
	if method == "" {
		leadingTargets = []any{&method}
	}
	err := call.UnpackArgs(append(leadingTargets, &rawURL, &params, &headers, &timeout,
		&payload, &body)...)
	if err != nil {
		return nil, 0, err
	}
	if payload != starlark.None {
		if body != nil {
			return nil, 0, fmt.Errorf("%s: got both json and body, expected at most one", call.Name)
		}
		if body, err = contract.AppendJSON(nil, payload, call.GetLimits()); err != nil {
			return nil, 0, fmt.Errorf("%s: json: %w", call.Name, err)
		}
	}
	req, err := http.NewRequest(strings.ToUpper(method), rawURL, bytes.NewReader(body))
	if err != nil {
		return nil, 0, call.WrapError(err)
	}
	if req.URL.Scheme != "https" && req.URL.Scheme != "http" {
		return nil, 0, fmt.Errorf("%s: got %q, expected a URL that starts with https:// or http://", call.Name, rawURL)
	}
	req.URL.RawQuery = escapeQuery(req.URL.RawQuery)
	for _, param := range params {
		req.URL.RawQuery = strings.TrimPrefix(req.URL.RawQuery+"&"+url.QueryEscape(param[0])+"="+url.QueryEscape(param[1]), "&")
	}
	for _, header := range headers {
		req.Header.Add(header[0], header[1])
	}
	req.Host = cmp.Or(req.Header.Get("Host"), req.Host)
	req.Header.Set("User-Agent", cmp.Or(req.UserAgent(), "starhost"))
	if payload != starlark.None {
		req.Header.Set("Content-Type", cmp.Or(req.Header.Get("Content-Type"), "application/json"))
	}
	return req, time.Duration(timeout), nil
}

// escapeQuery percent-encodes the bytes of the WHATWG query percent-encode set, which
// net/url would send unchanged. Existing escapes and separators stay as they are.
func escapeQuery(query string) string {
	var escaped []byte
	for _, char := range []byte(query) {
		if char <= ' ' || char > '~' || char == '"' || char == '<' || char == '>' {
			escaped = fmt.Appendf(escaped, "%%%02X", char)
		} else {
			escaped = append(escaped, char)
		}
	}
	return string(escaped)
}

// checkRedirect limits the number of redirects, and removes the script's headers after a cross-origin redirect.
// Any header could be a credential, and net/http removes only the standard ones.
func checkRedirect(req *http.Request, via []*http.Request) error {
	const maxRedirects = 10
	if len(via) >= maxRedirects {
		return fmt.Errorf("stopped after %d redirects", maxRedirects)
	}
	req.URL.RawQuery = escapeQuery(req.URL.RawQuery)
	isCrossOrigin := func(hop *http.Request) bool {
		originalURL := via[0].URL
		return hop.URL.Host != originalURL.Host || originalURL.Scheme == "https" && hop.URL.Scheme != "https"
	}
	if isCrossOrigin(req) || slices.ContainsFunc(via, isCrossOrigin) {
		maps.DeleteFunc(req.Header, func(name string, _ []string) bool {
			return name != "Accept" && name != "Content-Type" && name != "User-Agent"
		})
	}
	return nil
}

func sendRequest(call *builtinCall, req *http.Request) (starlark.Value, error) {
	resp, err := (&http.Client{Transport: call.GetSystem().HTTP(), CheckRedirect: checkRedirect}).Do(req)
	if err != nil {
		return nil, err
	}
	defer resp.Body.Close()
	return readResponse(resp, req.URL.Host, call.GetLimits())
}
