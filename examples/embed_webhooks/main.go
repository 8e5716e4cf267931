// Webhooks is an HTTP service in which each tenant uploads a script that routes the tenant's events.
//
//	WEBHOOKS_TOKEN=secret webhooks [-listen ADDRESS] [-allow-host HOST]...
//
//	PUT    /tenants/NAME/script   stores the script in the body, or replies with its error
//	POST   /tenants/NAME/events   passes the event in the body to the script, and replies with its decision
//	DELETE /tenants/NAME/script   removes the script, and keeps the tenant's state
//
// Every request needs the token as its bearer token. With $DATABASE_URL, scripts and state are stored in
// PostgreSQL, and any number of replicas can serve the same tenants. Otherwise they are kept in memory.
package main

import (
	"errors"
	"flag"
	"log"
	"net/http"
	"os"
	"time"

	"github.com/starhost-dev/starhost/builtins/state"
	"github.com/starhost-dev/starhost/builtins/state/postgres"
)

func main() {
	if err := runServer(); err != nil {
		log.Fatal(err)
	}
}

func runServer() error {
	service := &service{store: state.NewMemory(), token: os.Getenv("WEBHOOKS_TOKEN")}
	address := flag.String("listen", "127.0.0.1:8080", "the `address` to listen on")
	flag.Func("allow-host", "a `host` that scripts may send requests to (repeatable)", func(host string) error {
		service.allowedHosts = append(service.allowedHosts, host)
		return nil
	})
	flag.Parse()
	if service.token == "" {
		return errors.New("WEBHOOKS_TOKEN is not set; expected the bearer token that clients must send")
	}
	if url := os.Getenv("DATABASE_URL"); url != "" {
		store, err := postgres.Open(url)
		if err != nil {
			return err
		}
		defer store.Close()
		service.store = store
	}
	defer service.closeHosts()
	log.Print("listening on ", *address)
	return (&http.Server{Addr: *address, Handler: service.newHandler(), ReadTimeout: 10 * time.Second}).ListenAndServe()
}
