package starhost

import (
	"net/http"
	"net/url"
	"os"
	"runtime"
	"slices"
	"strings"
	"time"

	"github.com/starhost-dev/starhost/builtins/extension"
	"github.com/starhost-dev/starhost/starhost/internal/hostapi"
)

// newSystem returns the environment, shell and HTTP transport that scripts use.
func (h *Host) newSystem() extension.System {
	system := extension.System{LookupEnv: os.LookupEnv, Shell: h.opts.Shell, HTTP: h.buildTransport, MaxOutput: h.opts.Limits.Output}
	if h.opts.Environ == nil {
		h.opts.Environ = os.Environ
		return system
	}
	system.LookupEnv = func(name string) (string, bool) {
		for _, entry := range slices.Backward(h.opts.Environ()) {
			if definesVariable(entry, name) {
				return entry[len(name)+1:], true
			}
		}
		return "", false
	}
	return system
}

// listInheritedVariables returns the host's environment without the host's own credentials.
func (h *Host) listInheritedVariables() []string {
	return slices.DeleteFunc(slices.Clone(h.opts.Environ()), func(entry string) bool {
		name, value, _ := strings.Cut(entry, "=")
		for secretName, secret := range h.storeSecrets {
			if name == secretName && value == secret || containsCredential(value, secret) {
				return true
			}
		}
		return definesVariable(entry, hostapi.TokenVariable) || definesVariable(entry, hostapi.StoreVariable)
	})
}

// containsCredential reports whether value contains secret, literally or escaped as in a URL. A short secret, which
// may be part of an unrelated value such as a path, must be in the position of a password.
func containsCredential(value, secret string) bool {
	const minDistinctiveLength = 12
	unescaped, err := url.PathUnescape(value)
	if err != nil {
		unescaped = value
	}
	return slices.ContainsFunc([]string{value, unescaped}, func(text string) bool {
		return len(secret) >= minDistinctiveLength && strings.Contains(text, secret) ||
			strings.Contains(text, ":"+secret+"@") || strings.Contains(text, "password="+secret)
	})
}

// definesVariable reports whether entry has the form name=value. Windows ignores the case of names.
func definesVariable(entry, name string) bool {
	if len(entry) <= len(name) || entry[len(name)] != '=' {
		return false
	}
	return entry[:len(name)] == name || runtime.GOOS == "windows" && strings.EqualFold(entry[:len(name)], name)
}

func (h *Host) getEnvVariable(name string) string {
	value, _ := h.system.LookupEnv(name)
	return value
}

const idleConnectionTimeout = 90 * time.Second

func (h *Host) buildTransport() http.RoundTripper {
	transport := h.opts.Transport
	if transport == nil {
		if h.transport.Load() == nil {
			h.transport.CompareAndSwap(nil, &http.Transport{Proxy: http.ProxyFromEnvironment, IdleConnTimeout: idleConnectionTimeout, ForceAttemptHTTP2: true})
		}
		transport = h.transport.Load()
	}
	if h.allowLists != nil {
		transport = authorizingTransport{transport, h.allowLists}
	}
	if h.tracer != nil {
		transport = tracingTransport{transport, h}
	}
	return transport
}
