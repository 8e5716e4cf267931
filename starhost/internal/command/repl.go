package command

import (
	"context"
	"errors"
	"io"
	"os"
	"strings"

	"github.com/starhost-dev/starhost/builtins/dialect/parser"
	"github.com/starhost-dev/starhost/starhost"
	"github.com/starhost-dev/starhost/starhost/internal/hostapi"
	"github.com/starhost-dev/starhost/starhost/internal/terminal"
	"github.com/starhost-dev/starhost/starhost/sandbox"
)

// A REPL reads code with the console's [terminal.LineEditor], and evaluates it in a sandbox.
type REPL struct {
	*Console
	session *sandbox.Session
}

// CanRunREPL reports whether all three streams are a terminal that supports a [REPL], and --json is not set.
func (c *Console) CanRunREPL() bool {
	return terminal.IsTerminal(c.Stdin) && c.Out.IsAnimated() && c.Err.IsAnimated() && !c.JSON
}

// NewREPL returns a REPL for host, and puts the terminal in raw mode until the command ends.
// [Console.CanRunREPL] must be true.
func (c *Console) NewREPL(host *starhost.Host) (*REPL, error) {
	session, err := c.newSandboxSession(host)
	if err != nil {
		return nil, err
	}
	if c.lineEditor, err = terminal.NewLineEditor(c.Stdin.(*os.File), c.Out, c.Err); err != nil {
		return nil, err
	}
	c.AddCleanup(c.lineEditor.Close)
	// If the history file cannot be read or written, the history is kept in memory only.
	historyFile := hostapi.Get(host).GetDataDir().OpenHistory(host.Root())
	historyLines, _ := historyFile.ReadLines()
	c.lineEditor.SetHistory(historyLines, func(line string) { _ = historyFile.AppendLine(host.Mask(line)) })
	return &REPL{c, session}, nil
}

// RunLoop reads and evaluates code until the user presses Ctrl-D or ctx is done.
func (r *REPL) RunLoop(ctx context.Context) error {
	r.lineEditor.SetCompleter(func(prefix string) []string {
		names, _ := r.session.Complete(r.WithCaller(ctx), prefix) // the next evaluation reports the error
		return names
	})
	_ = r.Err.PrintText(r.Err.ApplyStyle(terminal.Dim, "doc() lists the tools. Tab completes, Ctrl-C stops code, Ctrl-D ends.") + "\n")
	for {
		code, err := r.lineEditor.ReadCode(ctx, parser.IsIncompleteInput)
		if err != nil {
			r.lineEditor.ClearPrompt()
			if errors.Is(err, io.EOF) || ctx.Err() != nil {
				return nil
			}
			return err
		}
		if strings.TrimSpace(code) != "" {
			r.evaluateCode(ctx, code)
		}
	}
}

func (r *REPL) evaluateCode(ctx context.Context, code string) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer r.lineEditor.CancelOnCtrlC(cancel)()
	if err := r.showEvaluation(r.session.Eval(r.WithCaller(ctx), code)); err != nil {
		r.ShowError(err)
	}
}
