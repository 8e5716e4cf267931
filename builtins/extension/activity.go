package extension

import (
	"fmt"
	"strings"

	"go.starlark.net/starlark"

	"github.com/starhost-dev/starhost/builtins/contract"
	"github.com/starhost-dev/starhost/builtins/dialect"
)

// An Activity specifies how a tool's calls are displayed to the user.
type Activity struct {
	Label string
	// EndOnly suppresses the line that is displayed while the call is running.
	EndOnly bool
	// Render, if set, is called with the keyword arguments named in [Activity.RenderParams], a
	// subset of "phase", "args", "result" and "error". It returns a presentation or None.
	Render       starlark.Callable
	RenderParams []string
}

// A Presentation is the content that is displayed for one phase of a call.
type Presentation struct {
	Headline string  `json:"headline"`
	Summary  string  `json:"summary"`
	Content  []Block `json:"content,omitempty"`
}

// A Block is one element of a [Presentation]'s content.
type Block struct {
	// Kind is "text", "markdown", "code", "diff", "table" or "progress".
	Kind string `json:"kind"`
	// Text is the label of a progress block, or the content of a text, markdown, code or diff block.
	Text     string     `json:"text,omitempty"`
	Language string     `json:"language,omitempty"`
	Columns  []string   `json:"columns,omitempty"`
	Rows     [][]string `json:"rows,omitempty"`
	// Value is the completed amount of a progress block, out of Total. Total is zero if it is unknown.
	Value float64 `json:"value,omitempty"`
	Total float64 `json:"total,omitempty"`
	// Cut is true if Text or Rows was truncated and ends in a truncation marker.
	Cut bool `json:"cut,omitempty"`
}

// The record types that scripts build a presentation from.
var (
	TextType     = contract.NewRecordType("ActivityText", "", newField("text", contract.String, "The text.")).WithDeclaredName("vis.ActivityText")
	MarkdownType = contract.NewRecordType("ActivityMarkdown", "", newField("text", contract.String, "The Markdown source.")).WithDeclaredName("vis.ActivityMarkdown")
	DiffType     = contract.NewRecordType("ActivityDiff", "", newField("text", contract.String, "The unified diff.")).WithDeclaredName("vis.ActivityDiff")
	CodeType     = contract.NewRecordType("ActivityCode", "",
		newField("text", contract.String, "The source code."),
		newField("language", newOptionalType(contract.String), "The name of the programming language."),
	).WithDeclaredName("vis.ActivityCode")
	TableType = contract.NewRecordType("ActivityTable", "",
		newField("columns", contract.NewListType(contract.String), "The headings."),
		newField("rows", contract.NewListType(contract.NewListType(contract.Any)), "The rows, each a list of cells."),
	).WithDeclaredName("vis.ActivityTable")
	ProgressType = contract.NewRecordType("ActivityProgress", "",
		newField("label", withDefault(contract.String, starlark.String("")), "The label of the progress bar."),
		newField("value", newOptionalType(contract.Number), "The completed amount."),
		newField("total", newOptionalType(contract.Number), "The total amount, if it is known."),
	).WithDeclaredName("vis.ActivityProgress")

	blockType        = contract.NewUnionType(contract.String, TextType, MarkdownType, CodeType, DiffType, TableType, ProgressType)
	PresentationType = contract.NewRecordType("ActivityPresentation", "",
		newField("headline", contract.String, "The main line."),
		newField("summary", withDefault(contract.String, starlark.String("")), "A short text that follows the headline."),
		newField("content", contract.NewUnionType(contract.NewListType(blockType), blockType, contract.None), "The blocks below the headline."),
	).WithDeclaredName("vis.ActivityPresentation")
)

// ConvertPresentation converts the result of a render function. It returns nil for None.
func ConvertPresentation(v starlark.Value) (*Presentation, error) {
	if v == starlark.None {
		return nil, nil
	}
	if goValue, ok := v.(contract.Opaque[Presentation]); ok {
		return goValue.Data, nil
	}
	record := PresentationType.AsRecord(v)
	if record == nil {
		return nil, fmt.Errorf("got a %s, expected a vis.ActivityPresentation or None", v.Type())
	}
	presentation := &Presentation{Headline: getStringField(record, "headline"), Summary: getStringField(record, "summary")}
	if content := record.GetField("content"); content != starlark.None {
		parts := WrapAsSequence(content)
		for i := range parts.Len() {
			presentation.Content = append(presentation.Content, convertBlock(parts.Index(i)))
		}
	}
	return presentation, nil
}

func convertBlock(v starlark.Value) Block {
	record, ok := v.(*contract.Record)
	if !ok {
		return Block{Kind: "text", Text: contract.FormatValue(v)}
	}
	block := Block{
		Kind: strings.ToLower(strings.TrimPrefix(record.Type(), "Activity")),
		Text: getStringField(record, "text") + getStringField(record, "label"), Language: getStringField(record, "language"),
	}
	block.Value, _ = starlark.AsFloat(record.GetField("value"))
	block.Total, _ = starlark.AsFloat(record.GetField("total"))
	if rows, ok := record.GetField("rows").(*starlark.List); ok {
		block.Columns = formatCells(record.GetField("columns"))
		for row := range rows.Elements() {
			block.Rows = append(block.Rows, formatCells(row))
		}
	}
	return block
}

func formatCells(row starlark.Value) []string {
	list := WrapAsSequence(row)
	cellStrings := make([]string, list.Len())
	for i := range cellStrings {
		if cell := list.Index(i); cell != starlark.None {
			cellStrings[i] = contract.FormatValue(cell)
		}
	}
	return cellStrings
}

// Truncation limits of a presentation.
const (
	maxLineBytes  = 400
	maxBlockBytes = 8 << 10
	maxLineCount  = 60
	maxBlockCount = 20
)

// MaskAndTruncate returns a copy of p in which mask has been applied to every string, and content
// that exceeds the truncation limits is truncated and marked.
func (p Presentation) MaskAndTruncate(mask func(string) string) Presentation {
	formatLine := func(s string) string {
		s, _ = truncateString(mask(s), maxLineBytes, 1)
		return s
	}
	formatRow := func(cells []string) (formatted []string) {
		for _, s := range cells[:min(len(cells), maxBlockCount)] {
			formatted = append(formatted, formatLine(s))
		}
		return formatted
	}
	formatted := Presentation{Headline: formatLine(p.Headline), Summary: formatLine(p.Summary)}
	for i, block := range p.Content {
		if i == maxBlockCount {
			formatted.Content = append(formatted.Content, Block{Kind: "text", Text: formatTruncationMarker(len(p.Content)-i, "blocks"), Cut: true})
			break
		}
		rows := block.Rows
		block.Text, block.Cut = truncateString(mask(block.Text), maxBlockBytes, maxLineCount)
		block.Language, block.Columns, block.Rows = formatLine(block.Language), formatRow(block.Columns), nil
		for _, row := range rows[:min(len(rows), maxLineCount)] {
			block.Rows = append(block.Rows, formatRow(row))
		}
		if len(rows) > maxLineCount {
			block.Rows, block.Cut = append(block.Rows, []string{formatTruncationMarker(len(rows)-maxLineCount, "rows")}), true
		}
		formatted.Content = append(formatted.Content, block)
	}
	return formatted
}

func formatTruncationMarker(omittedCount int, unit string) string {
	return fmt.Sprintf("… %d more %s (cut)", omittedCount, unit)
}

func truncateString(s string, maxBytes, maxLines int) (truncated string, isTruncated bool) {
	end := 0
	for line := range strings.Lines(s) {
		if maxLines--; maxLines < 0 {
			break
		}
		end += len(line)
	}
	if end = min(end, maxBytes); end == len(s) {
		return strings.ToValidUTF8(s, "\ufffd"), false
	}
	separator := " "
	if maxBytes > maxLineBytes {
		separator = "\n"
	}
	return strings.ToValidUTF8(strings.TrimRight(s[:end], "\n"), "") + separator + formatTruncationMarker(len(s)-end, "bytes"), true
}

// BuildRenderKwargs returns the keyword arguments that Render declares, selected from phase, args, result and callErr.
func (a *Activity) BuildRenderKwargs(phase string, args, result starlark.Value, callErr *Error) []starlark.Tuple {
	valueByName := starlark.StringDict{"phase": starlark.String(phase), "args": args, "result": result, "error": callErr.ToStarlark()}
	keywords := make([]starlark.Tuple, len(a.RenderParams))
	for i, name := range a.RenderParams {
		keywords[i] = starlark.Tuple{starlark.String(name), valueByName[name]}
	}
	return keywords
}

// ListRenderParams returns the names of the keyword arguments to pass to the render function that sig describes.
func ListRenderParams(sig *dialect.Signature) ([]string, error) {
	supportedNames := []string{"phase", "args", "result", "error"}
	var declaredNames []string
	for _, param := range sig.Params {
		err := ValidateEnum("a parameter of the render function "+sig.Name, param.Name, supportedNames...)
		switch {
		case param.Kind == dialect.VariadicKwargs:
			return supportedNames, nil
		case param.Kind == dialect.VariadicArgs, err != nil && param.Default != nil:
		case err != nil:
			return nil, err
		default:
			declaredNames = append(declaredNames, param.Name)
		}
	}
	return declaredNames, nil
}
