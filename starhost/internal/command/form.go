package command

import (
	"context"
	"os"

	"github.com/starhost-dev/starhost/builtins/extension"
	"github.com/starhost-dev/starhost/starhost"
	"github.com/starhost-dev/starhost/starhost/internal/terminal"
)

// IsInteractive reports whether stdin and stderr are a terminal on which the user can answer forms.
func (c *Console) IsInteractive() bool {
	return c.Err.IsTerminal() && terminal.IsTerminal(c.Stdin) && c.Getenv("VIS_OUTSIDE_NONINTERACTIVE") != "1"
}

// AskConfirmation asks the user a yes-or-no question, whose default answer is no. [Console.IsInteractive] must be true.
func (c *Console) AskConfirmation(ctx context.Context, title, question string) (bool, error) {
	answer, err := c.askOnTerminal(ctx, starhost.Form{Title: title, Fields: []starhost.FormField{{Name: "confirm", Label: question, Type: extension.FieldCheckbox}}})
	return answer.Values["confirm"] == true, err
}

func (c *Console) askOnTerminal(ctx context.Context, form starhost.Form) (starhost.Answer, error) {
	keys := terminal.NewCancelableReader(ctx, c.Stdin)
	if c.lineEditor != nil {
		keys = c.lineEditor.NewKeyReader(ctx)
	}
	return terminal.AskForm(c.Stdin.(*os.File), keys, c.Err, form)
}
