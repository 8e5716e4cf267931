package cli

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"log/slog"
	"net"
	"net/http"
	"os"
	"os/signal"
	"strings"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/spf13/cobra"

	"github.com/starhost-dev/starhost/starhost"
	"github.com/starhost-dev/starhost/starhost/internal/command"
	"github.com/starhost-dev/starhost/starhost/internal/hostapi"
	"github.com/starhost-dev/starhost/starhost/internal/projectlog"
	"github.com/starhost-dev/starhost/starhost/mcpserver"
)

type serveFlags struct {
	address     string
	sandbox     sandboxMode
	httpOptions mcpserver.HTTPOptions
}

func (a *app) newServeCommand() *cobra.Command {
	var flagValues serveFlags
	cmd := &cobra.Command{
		Use: "serve", Short: "Serve the extensions over MCP, and reload them when their files change", Args: cobra.NoArgs,
		Long: "Serve the extensions over the Model Context Protocol (MCP). The server uses stdin and stdout,\n" +
			"or http://ADDR/mcp with --http. An extension is reloaded as soon as you save one of its files.\n\n" +
			"An HTTP client must send a bearer token. The token is the value of $" + hostapi.TokenVariable + ".\n" +
			"If that variable is not set, the server generates a token and prints it.",
		Example: "  starhost serve\n  starhost --policy read_only serve --http :8080",
		RunE: func(cmd *cobra.Command, _ []string) error {
			// stdout is reserved for the protocol, so errors must not be printed there as JSON.
			a.JSON = false
			if flagValues.address == "" && (cmd.Flags().Changed("http") || flagValues.httpOptions.NoAuth || flagValues.httpOptions.Origins != nil) {
				return command.NewUsageErrorf("serving HTTP needs an address").WithHint("Pass --http :8080, or --http :0 for any free port.")
			}
			return a.runServer(cmd.Context(), flagValues)
		},
	}
	flags := cmd.Flags()
	flagValues.sandbox.addFlag(flags)
	flags.StringVar(&flagValues.address, "http", "", "listen on `ADDR`, such as :8080; without a host, only this machine can connect")
	flags.BoolVar(&flagValues.httpOptions.NoAuth, "no-auth", false, "accept HTTP requests without a token")
	flags.StringArrayVar(&flagValues.httpOptions.Origins, "allow-origin", nil, "accept requests from the web page at `ORIGIN` (repeatable)")
	return cmd
}

func (a *app) runServer(ctx context.Context, flags serveFlags) error {
	// Otherwise a write to a disconnected client would terminate the process and orphan its child processes.
	if flags.address == "" {
		var stop context.CancelFunc
		ctx, stop = signal.NotifyContext(ctx, syscall.SIGPIPE)
		defer stop()
	}
	opts, err := a.buildOptions()
	if err != nil {
		return err
	}
	flags.httpOptions.Token = strings.TrimSpace(a.Getenv(hostapi.TokenVariable))
	if token, isSet := os.LookupEnv(hostapi.TokenVariable); isSet && opts.Environ == nil {
		// A process that a Go tool starts would inherit the token. The host still needs the value, to mask it.
		if err := os.Unsetenv(hostapi.TokenVariable); err != nil {
			return err
		}
		defer os.Setenv(hostapi.TokenVariable, token)
		entry := hostapi.TokenVariable + "=" + token
		opts.Environ = func() []string { return append(os.Environ(), entry) }
	}
	if url, isSet := os.LookupEnv(hostapi.StoreVariable); isSet { // as for the token; the store is already open
		if err := os.Unsetenv(hostapi.StoreVariable); err != nil {
			return err
		}
		defer os.Setenv(hostapi.StoreVariable, url)
	}
	if a.Getenv("GOGC") == "" {
		defer startGCTuner().stopTuning()
	}
	log := slog.New(a.NewHostLogHandler())
	var started atomic.Bool
	a.dropEmptyVariables(&opts)
	opts.Watch = true
	opts.OnReload = func(event starhost.ReloadEvent) {
		if a.baseOptions.OnReload != nil {
			a.baseOptions.OnReload(event)
		}
		if message := event.Extension + ": " + event.Event; event.Error != nil {
			log.Warn(message + ": " + event.Error.Error())
		} else if started.Load() {
			log.Info(message)
		}
	}
	host, err := a.openHostWithLogWriter(ctx, opts, &projectlog.Writer{ShouldBatch: true})
	if err != nil {
		return err
	}
	started.Store(true)
	if warning := hostapi.Get(host).FormatTrustWarning(); warning != "" {
		log.Warn(warning)
	}
	serverOptions := mcpserver.Options{Version: getVersion(), Logger: log}
	if flags.address == "" {
		serverOptions.OmitModelContext = a.hasModelContextFromHooks
	}
	if err := a.addSandboxTool(flags.sandbox, host, &serverOptions); err != nil {
		return err
	}
	server := mcpserver.New(host, serverOptions)
	defer server.Close()
	if flags.address == "" {
		return server.ServeStream(ctx, a.Stdin, a.Stdout)
	}
	return a.serveHTTP(ctx, server, flags, log)
}

func (a *app) serveHTTP(ctx context.Context, server *mcpserver.Server, flags serveFlags, log *slog.Logger) error {
	if !strings.Contains(flags.address, ":") {
		flags.address = ":" + flags.address
	}
	hostname, port, err := net.SplitHostPort(flags.address)
	if err == nil {
		_, err = net.DefaultResolver.LookupPort(ctx, "tcp", port)
	}
	if err != nil {
		return command.NewUsageErrorf("--http: %w", err).WithHint("Give a port, as in :8080, or a host and a port.")
	}
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", net.JoinHostPort(cmp.Or(hostname, "127.0.0.1"), port))
	if err != nil {
		return err
	}
	banner := "serving MCP at http://" + listener.Addr().String() + "/mcp\n"
	if flags.httpOptions.Token == "" && !flags.httpOptions.NoAuth {
		flags.httpOptions.Token = rand.Text()
		banner += "token: " + flags.httpOptions.Token + "\n"
	}
	_ = a.Err.PrintText(banner) // the server keeps running if stderr is closed
	if flags.httpOptions.NoAuth && !listener.Addr().(*net.TCPAddr).IP.IsLoopback() {
		log.Warn("with --no-auth, anyone who can reach this address can call every tool")
	}

	mux := http.NewServeMux()
	mux.Handle("/mcp", server.Handler(flags.httpOptions))
	httpServer := &http.Server{
		Handler: mux, ReadHeaderTimeout: 10 * time.Second, IdleTimeout: 2 * time.Minute,
		ErrorLog: slog.NewLogLogger(log.Handler(), slog.LevelWarn),
	}
	defer httpServer.Close()
	defer context.AfterFunc(ctx, func() { _ = httpServer.Close() })()
	if err := httpServer.Serve(listener); !errors.Is(err, http.ErrServerClosed) {
		return err
	}
	return nil
}
