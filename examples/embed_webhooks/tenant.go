package main

import (
	"context"
	"encoding/json"
	"errors"
	"log/slog"
	"sync"
	"time"

	"github.com/starhost-dev/starhost/starhost"
)

const (
	scriptName     = "script.star"
	maxScriptBytes = 64 << 10
)

// An Event is the input of a tenant's tool route.
type Event struct {
	Type    string         `json:"type"`
	Payload map[string]any `json:"payload"`
}

// A Decision is the result of a tenant's tool route.
type Decision struct {
	Accepted bool   `json:"accepted"`
	Queue    string `json:"queue,omitempty"`
}

// A service has one host for each tenant, so that tenants share no tools, hooks or state.
type service struct {
	store        starhost.Store
	allowedHosts []string
	token        string

	tenants sync.Map // *tenant by name
}

// A tenant is this replica's host for one tenant.
type tenant struct {
	mu           sync.Mutex
	host         *starhost.Host
	loadedSource string
}

// newHostOptions returns the configuration under which a tenant's script runs.
func (s *service) newHostOptions(tenantName string) starhost.Options {
	return starhost.Options{
		Dirs: []string{}, NoBundles: true, // scripts come only from Host.Load
		Store: s.store, Namespace: "tenant/" + tenantName,
		Permissions: &starhost.Permissions{State: true, Hosts: s.allowedHosts},
		Limits: starhost.Limits{
			Load: time.Second, Tool: 2 * time.Second, Hook: time.Second, Grace: time.Second,
			Steps: 1_000_000, StateBytes: 1 << 20, Source: maxScriptBytes, Value: 1 << 20, Heap: 256 << 20,
		},
		ExactArguments: true,
		Logger:         slog.With("tenant", tenantName),
	}
}

// getScriptScope returns where a tenant's script is stored. It is outside every tenant's namespace.
func getScriptScope(tenantName string) starhost.StateScope {
	return starhost.StateScope{Project: "scripts", Extension: tenantName}
}

var errNoScript = &starhost.Error{Code: starhost.CodeNotFound, Message: "the tenant has no script"}

func (s *service) readScript(ctx context.Context, tenantName string) (source string, _ error) {
	tx, err := s.store.Begin(ctx, getScriptScope(tenantName))
	if err != nil {
		return "", err
	}
	defer tx.Rollback() //nolint:errcheck // nothing was written
	data, ok, err := tx.Get(scriptName)
	if err != nil {
		return "", err
	}
	if !ok {
		return "", errNoScript
	}
	err = json.Unmarshal(data, &source)
	return source, err
}

// saveScript stores source if it loads. The previous script otherwise stays in use.
func (s *service) saveScript(ctx context.Context, tenantName string, source []byte) error {
	host, err := starhost.New(s.newHostOptions(tenantName))
	if err != nil {
		return err
	}
	defer host.Close()
	if err := host.Validate(ctx, scriptName, source); err != nil {
		return err
	}
	data, err := json.Marshal(string(source))
	if err != nil {
		return err
	}
	return s.updateScript(ctx, tenantName, func(tx starhost.StateTx) error { return tx.Put(scriptName, data) })
}

func (s *service) deleteScript(ctx context.Context, tenantName string) error {
	return s.updateScript(ctx, tenantName, func(tx starhost.StateTx) error { return tx.Delete(scriptName) })
}

func (s *service) updateScript(ctx context.Context, tenantName string, update func(starhost.StateTx) error) error {
	tx, err := s.store.Begin(ctx, getScriptScope(tenantName))
	if err != nil {
		return err
	}
	return errors.Join(update(tx), tx.Commit())
}

// getHost returns the tenant's host with the stored script loaded, which another replica may have replaced.
func (s *service) getHost(ctx context.Context, tenantName string) (*starhost.Host, error) {
	source, err := s.readScript(ctx, tenantName)
	if err != nil {
		return nil, err
	}
	value, _ := s.tenants.LoadOrStore(tenantName, new(tenant))
	t := value.(*tenant)
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.host == nil {
		if t.host, err = starhost.New(s.newHostOptions(tenantName)); err != nil {
			return nil, err
		}
	}
	if source != t.loadedSource {
		if err := t.host.Load(ctx, scriptName, []byte(source)); err != nil {
			return nil, err
		}
		t.loadedSource = source
	}
	return t.host, nil
}

func (s *service) routeEvent(ctx context.Context, tenantName string, event Event) (Decision, error) {
	host, err := s.getHost(ctx, tenantName)
	if err != nil {
		return Decision{}, err
	}
	return host.Invoke[Decision](ctx, "route", event)
}

// closeHosts must be called after the last request has ended.
func (s *service) closeHosts() {
	for _, value := range s.tenants.Range {
		if host := value.(*tenant).host; host != nil {
			host.Close()
		}
	}
}
