package terminal

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/term"

	"github.com/starhost-dev/starhost/builtins/extension"
)

// AskForm prompts on screen for each field of form, with the terminal stdin in raw mode. It reads
// the input of stdin from keys. Ctrl-D cancels the form, and Ctrl-C also returns a cancellation error.
func AskForm(stdin *os.File, keys io.Reader, screen *Screen, form extension.Form) (answer extension.Answer, err error) {
	defer screen.suspendTasks()()
	fd := int(stdin.Fd())
	originalState, err := term.MakeRaw(fd)
	if err != nil {
		return answer, err
	}
	defer term.Restore(fd, originalState) //nolint:errcheck // fails only if the terminal is closed

	prompter := &formPrompter{screen, term.NewTerminal(formStream{keys, screen.output}, "")}
	if width, height, err := term.GetSize(fd); err == nil && width > 0 {
		_ = prompter.terminal.SetSize(width, height) // cannot fail before the first write
	}
	prompter.printLine(screen.ApplyStyle(Bold, form.Title))
	answer = extension.Answer{Reason: extension.AnswerSubmitted, Values: map[string]any{}}
	for _, field := range form.Fields {
		if answer.Values[field.Name], err = prompter.askField(field); err == nil {
			continue
		}
		fmt.Fprint(screen.output, "\r\n")
		if errors.Is(err, io.EOF) {
			err = nil
		}
		return extension.Answer{Reason: extension.AnswerCancelled}, err
	}
	return answer, nil
}

// A formStream is the [io.ReadWriter] of a form's [term.Terminal]. It reads one byte per call, so
// that type-ahead input remains available to the next reader.
type formStream struct {
	keys io.Reader
	io.Writer
}

func (s formStream) Read(p []byte) (int, error) {
	n, err := s.keys.Read(p[:1])
	if n == 1 && p[0] == ctrlC {
		return 0, extension.Errorf(extension.CodeCancelled, "cancelled at the form")
	}
	return n, err
}

// A formPrompter prompts for the fields of one form.
type formPrompter struct {
	screen   *Screen
	terminal *term.Terminal
}

func (p *formPrompter) printLine(text string) { fmt.Fprintln(p.terminal, text) }

// askField prompts for field until the input is valid, and returns its value.
func (p *formPrompter) askField(field extension.FormField) (any, error) {
	screen := p.screen
	if field.Description != "" {
		p.printLine(screen.ApplyStyle(Dim, field.Description))
	}
	prompt := screen.ApplyStyle(Cyan, SanitizeLine(cmp.Or(field.Label, field.Name))) + screen.ApplyStyle(Dim, SanitizeLine(formatInputHint(field)))
	if len(field.Options) > 0 || field.Type == extension.FieldMultiline {
		p.printLine(prompt)
		prompt = ">"
	} else if field.Type != extension.FieldCheckbox {
		prompt += ":"
	}
	for i, option := range field.Options {
		p.printLine(fmt.Sprintf("  %s %s", screen.ApplyStyle(Dim, strconv.Itoa(i+1)+")"), SanitizeLine(cmp.Or(option.Label, option.Value))))
	}
	for {
		input, err := p.readInput(field.Type, prompt+" ")
		if err != nil {
			return nil, err
		}
		value, err := field.ParseInput(parseFieldInput(field, input))
		switch {
		case err == nil:
			return value, nil
		case strings.TrimSpace(input) == "":
			p.printLine(screen.ApplyStyle(Red, "An answer is needed; Ctrl-D cancels."))
		case field.Type == extension.FieldCheckbox:
			p.printLine(screen.ApplyStyle(Red, "Answer y or n."))
		default:
			p.printLine(screen.ApplyStyle(Red, err.Error()))
		}
	}
}

func (p *formPrompter) readInput(fieldType, prompt string) (string, error) {
	if fieldType == extension.FieldPassword {
		return p.terminal.ReadPassword(prompt)
	}
	p.terminal.SetPrompt(prompt)
	if fieldType != extension.FieldMultiline {
		return p.terminal.ReadLine()
	}
	var lines []string
	for {
		line, err := p.terminal.ReadLine()
		if err != nil || line == "." || line == "" && len(lines) == 0 {
			return strings.Join(lines, "\n"), err
		}
		lines = append(lines, line)
	}
}

// formatInputHint returns the suffix of field's prompt, which describes the valid input and the default.
func formatInputHint(field extension.FormField) string {
	var hints []string
	switch field.Type {
	case extension.FieldCheckbox:
		if field.Default == true {
			return " [Y/n]"
		}
		return " [y/N]"
	case extension.FieldMultiselect:
		hints = append(hints, "any number, with commas between")
	case extension.FieldMultiline:
		hints = append(hints, `end with a line of "."`)
	}
	if field.Min != nil {
		hints = append(hints, fmt.Sprint("from ", *field.Min))
	}
	if field.Max != nil {
		hints = append(hints, fmt.Sprint("up to ", *field.Max))
	}
	switch {
	case field.Default != nil && field.Type == extension.FieldPassword:
		hints = append(hints, "has a default")
	case field.Default != nil:
		hints = append(hints, fmt.Sprint("default ", field.Default))
	case !field.Required:
		hints = append(hints, "optional")
	}
	if hints == nil {
		return ""
	}
	return " (" + strings.Join(hints, ", ") + ")"
}

// parseFieldInput converts input to a value of field's type, without validating it. Empty input
// yields nil, or the default for a checkbox.
func parseFieldInput(field extension.FormField, input string) any {
	trimmedInput := strings.TrimSpace(input)
	switch {
	case field.Type == extension.FieldCheckbox:
		switch strings.ToLower(trimmedInput) {
		case "":
			return field.Default == true
		case "y", "yes":
			return true
		case "n", "no":
			return false
		}
	case trimmedInput == "":
		return nil
	case field.Type == extension.FieldSelect:
		return resolveOption(field.Options, trimmedInput)
	case field.Type == extension.FieldMultiselect:
		var values []string
		for item := range strings.SplitSeq(trimmedInput, ",") {
			if value := resolveOption(field.Options, strings.TrimSpace(item)); value != "" && !slices.Contains(values, value) {
				values = append(values, value)
			}
		}
		return values
	}
	return input
}

// resolveOption returns the value of the option whose value, label or 1-based index is input.
// If none matches, it returns input.
func resolveOption(options []extension.Option, input string) string {
	for _, option := range options {
		if input == option.Value || input != "" && strings.EqualFold(input, option.Label) {
			return option.Value
		}
	}
	if number, err := strconv.Atoi(input); err == nil && 0 < number && number <= len(options) {
		return options[number-1].Value
	}
	return input
}
