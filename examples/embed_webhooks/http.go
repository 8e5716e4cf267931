package main

import (
	"crypto/subtle"
	"encoding/json"
	"errors"
	"io"
	"log/slog"
	"net/http"

	"github.com/starhost-dev/starhost/starhost"
)

func (s *service) newHandler() http.Handler {
	mux := http.NewServeMux()
	mux.HandleFunc("PUT /tenants/{tenant}/script", func(w http.ResponseWriter, r *http.Request) {
		source, err := io.ReadAll(r.Body)
		if err != nil {
			writeInvalidBody(w, err)
			return
		}
		writeReply(w, struct{}{}, s.saveScript(r.Context(), r.PathValue("tenant"), source))
	})
	mux.HandleFunc("DELETE /tenants/{tenant}/script", func(w http.ResponseWriter, r *http.Request) {
		writeReply(w, struct{}{}, s.deleteScript(r.Context(), r.PathValue("tenant")))
	})
	mux.HandleFunc("POST /tenants/{tenant}/events", func(w http.ResponseWriter, r *http.Request) {
		var event Event
		decoder := json.NewDecoder(r.Body)
		decoder.UseNumber() // keeps large integers exact
		if err := decoder.Decode(&event); err != nil {
			writeInvalidBody(w, err)
			return
		}
		decision, err := s.routeEvent(r.Context(), r.PathValue("tenant"), event)
		writeReply(w, decision, err)
	})
	return http.MaxBytesHandler(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if subtle.ConstantTimeCompare([]byte(r.Header.Get("Authorization")), []byte("Bearer "+s.token)) != 1 {
			http.Error(w, "missing or invalid bearer token", http.StatusUnauthorized)
			return
		}
		mux.ServeHTTP(w, r)
	}), maxScriptBytes)
}

func writeInvalidBody(w http.ResponseWriter, err error) {
	writeReply(w, nil, &starhost.Error{Code: starhost.CodeInvalidArguments, Message: "invalid request body: " + err.Error()})
}

// writeReply writes value as JSON, or err. A script's error is shown to its tenant, with its code and position.
func writeReply(w http.ResponseWriter, value any, err error) {
	status := http.StatusOK
	if scriptErr, ok := errors.AsType[*starhost.Error](err); ok {
		if status, value = http.StatusUnprocessableEntity, scriptErr; scriptErr == errNoScript {
			status = http.StatusNotFound
		}
	} else if err != nil {
		slog.Error("request failed", "error", err)
		status, value = http.StatusInternalServerError, map[string]string{"message": "internal error"}
	}
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(value) // fails only if the client has disconnected
}
