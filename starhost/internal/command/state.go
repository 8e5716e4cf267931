package command

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"unicode/utf8"

	"github.com/spf13/cobra"
	"go.starlark.net/starlark"

	"github.com/starhost-dev/starhost/builtins/contract"
	"github.com/starhost-dev/starhost/builtins/dialect"
	"github.com/starhost-dev/starhost/builtins/state"
	"github.com/starhost-dev/starhost/starhost"
	"github.com/starhost-dev/starhost/starhost/internal/hostapi"
	"github.com/starhost-dev/starhost/starhost/internal/terminal"
)

func (c *commandSet) newStateCommand() *cobra.Command {
	listCommand := &cobra.Command{Use: "list [EXTENSION]", Short: "List the extensions that have state, or the keys of one extension", Args: RequireArgs(1), RunE: c.listState}
	cmd := &cobra.Command{Use: "state", Short: "Read, edit, export and import the data that extensions store in vis.state", Args: rejectUnknownCommand, RunE: c.listState}
	cmd.AddCommand(listCommand, c.newStateGetCommand(), c.newStateSetCommand(), c.newStateDeleteCommand(), c.newStateExportCommand(), c.newStateImportCommand())
	for _, subcommand := range cmd.Commands() {
		subcommand.ValidArgsFunction = c.newTopicCompleter(kindExtension)
	}
	cmd.AddCommand(c.newStateProjectsCommand(), c.newStateAdoptCommand())
	return cmd
}

// loadStateNames opens the host, and returns the names of the extensions that are loaded or have stored
// state.
func (c *commandSet) loadStateNames(cmd *cobra.Command) (*starhost.Host, []string, error) {
	host, _, err := c.loadCatalog(cmd, nil)
	if err != nil {
		return nil, nil, err
	}
	names, err := hostapi.Get(host).ListStateNames()
	return host, names, err
}

func checkExtensionExists(name string, names []string) error {
	if slices.Contains(names, name) {
		return nil
	}
	return newNotFoundErrorf("there is no extension %q%s", name, dialect.FormatSuggestion(name, names))
}

// readState calls read with a read-only transaction on the state of the extension name, and returns the
// result. The transaction ends before any output is printed, so a slow consumer of stdout does not block
// calls.
func readState[T any](c *commandSet, cmd *cobra.Command, name string, read func(state.Tx) (T, error)) (value T, err error) {
	host, names, err := c.loadStateNames(cmd)
	if err = cmp.Or(err, checkExtensionExists(name, names)); err != nil {
		return value, err
	}
	tx, err := hostapi.Get(host).BeginStateRead(cmd.Context(), name)
	if err != nil {
		return value, err
	}
	defer tx.Rollback() //nolint:errcheck // nothing was written
	return read(tx)
}

// updateState calls update in a transaction on the state of the extension name, and commits it unless
// update fails.
func (c *commandSet) updateState(cmd *cobra.Command, name string, update func(state.Tx) error) error {
	host, names, err := c.loadStateNames(cmd)
	if err != nil {
		return err
	}
	tx, err := host.BeginStateTx(cmd.Context(), name)
	if err != nil {
		return err
	}
	defer tx.Rollback() //nolint:errcheck // has no effect after Commit
	if err := update(tx); err != nil {
		return err
	}
	if err := checkExtensionExists(name, names); err != nil { // only a warning, because state may be imported before its extension is installed
		c.PrintDiagnostic(terminal.Yellow, "warning", err.Error())
	}
	if err := tx.Commit(); err != nil || !c.JSON {
		return err
	}
	return c.PrintJSON(newResultHeader(nil))
}

// A StateEntry is one key of an extension's state, and its value.
type StateEntry struct {
	Key   string          `json:"key"`
	Value json.RawMessage `json:"value"`
}

// ReadEntries returns all entries of tx, in the order of [state.Tx.Keys].
func ReadEntries(tx state.Tx) ([]StateEntry, error) {
	keys, err := tx.Keys()
	entries := make([]StateEntry, len(keys))
	for i := 0; i < len(keys) && err == nil; i++ {
		entries[i].Key = keys[i]
		entries[i].Value, _, err = tx.Get(keys[i])
	}
	return entries, err
}

func (c *commandSet) listState(cmd *cobra.Command, args []string) error {
	if len(args) == 0 {
		return c.listExtensionsWithState(cmd)
	}
	entries, err := readState(c, cmd, args[0], ReadEntries)
	if err != nil {
		return err
	}
	host := c.host.Load()
	for i, entry := range entries {
		entries[i] = StateEntry{host.Mask(entry.Key), hostapi.Get(host).MaskJSON(entry.Value)}
	}
	if c.JSON {
		return c.PrintJSON(map[string][]StateEntry{"entries": entries})
	}
	const maxPreviewLength = 100
	rows := make([][]string, len(entries))
	for i, entry := range entries {
		if rows[i] = []string{entry.Key, fmt.Sprintf("%.*s", maxPreviewLength, entry.Value)}; len(rows[i][1]) < len(entry.Value) {
			rows[i][1] += "…"
		}
	}
	return c.Out.PrintText(c.Out.FormatColumns(rows, terminal.Cyan))
}

func (c *commandSet) listExtensionsWithState(cmd *cobra.Command) error {
	type stateSummary struct {
		Name     string `json:"name"`
		KeyCount int    `json:"keys"`
	}
	host, names, err := c.loadStateNames(cmd)
	if err != nil {
		return err
	}
	summaries, rows := []stateSummary{}, [][]string{}
	for _, name := range names {
		tx, err := hostapi.Get(host).BeginStateRead(cmd.Context(), name)
		if err != nil {
			return err
		}
		keyCount, err := tx.Len()
		if err = cmp.Or(err, tx.Rollback()); err != nil {
			return err
		}
		if keyCount > 0 {
			summaries, rows = append(summaries, stateSummary{name, keyCount}), append(rows, []string{name, FormatCount(keyCount, "key")})
		}
	}
	if c.JSON {
		return c.PrintJSON(map[string][]stateSummary{"extensions": summaries})
	}
	if len(rows) == 0 {
		c.PrintDiagnostic(terminal.Cyan, "no state", "no extension has stored anything here")
	}
	return c.Out.PrintText(c.Out.FormatColumns(rows, terminal.Cyan))
}

// FormatCount formats count followed by noun, with the plural suffix "s" unless count is 1.
func FormatCount(count int, noun string) string {
	if count != 1 {
		noun += "s"
	}
	return strconv.Itoa(count) + " " + noun
}

// getRequiredValue returns the value of key, or a not-found error if tx has no such key.
func getRequiredValue(tx state.Tx, key string) (json.RawMessage, error) {
	value, ok, err := tx.Get(key)
	if ok || err != nil {
		return value, err
	}
	keys, err := tx.Keys()
	return nil, cmp.Or[error](err, newNotFoundErrorf("there is no key %q%s", key, dialect.FormatSuggestion(key, keys)))
}

func (c *commandSet) newStateGetCommand() *cobra.Command {
	return parseArgsManually(&cobra.Command{
		Use: "get EXTENSION KEY", Short: "Print the value of a key as JSON", Args: RequireArgs(0, "EXTENSION", "KEY"),
		RunE: func(cmd *cobra.Command, args []string) error {
			value, err := readState(c, cmd, args[0], func(tx state.Tx) (json.RawMessage, error) { return getRequiredValue(tx, args[1]) })
			if err != nil {
				return err
			}
			return c.PrintJSON(hostapi.Get(c.host.Load()).MaskJSON(value))
		},
	}, false)
}

// putStateValue stores value under key. As in vis.state, storing None deletes the key.
func putStateValue(tx state.Tx, key string, value starlark.Value) error {
	if value == starlark.None {
		return tx.Delete(key)
	}
	data, err := contract.AppendJSON(nil, value, dialect.Limits{}.ApplyDefaults())
	if err != nil {
		return err
	}
	return tx.Put(key, data)
}

func (c *commandSet) newStateSetCommand() *cobra.Command {
	return parseArgsManually(&cobra.Command{
		Use: "set EXTENSION KEY VALUE", Short: "Set the value of a key", Args: RequireArgs(0, "EXTENSION", "KEY", "VALUE"),
		Long: "Set the value of a key. VALUE is parsed as JSON. If it is not valid JSON, it is stored as a string,\n" +
			"unless it starts with a bracket, a brace or a double quote, which is an error.",
		RunE: func(cmd *cobra.Command, args []string) error {
			if !utf8.ValidString(args[1]) || !utf8.ValidString(args[2]) {
				return NewUsageErrorf("KEY or VALUE is not valid UTF-8; convert it to UTF-8")
			}
			value, err := contract.ParseJSON(args[2], dialect.Limits{}.ApplyDefaults())
			if err != nil && bytes.IndexAny(bytes.TrimSpace([]byte(args[2])), `[{"`) == 0 {
				return NewUsageErrorf("VALUE: %w", err).WithHint("To store it as a string, write it as a JSON string.")
			} else if err != nil {
				value = starlark.String(args[2])
			}
			return c.updateState(cmd, args[0], func(tx state.Tx) error { return putStateValue(tx, args[1], value) })
		},
	}, false)
}

func deleteAllKeys(tx state.Tx) error {
	keys, err := tx.Keys()
	for i := 0; i < len(keys) && err == nil; i++ {
		err = tx.Delete(keys[i])
	}
	return err
}

func (c *commandSet) newStateDeleteCommand() *cobra.Command {
	var shouldDeleteAll bool
	cmd := &cobra.Command{
		Use: "delete EXTENSION KEY...|--all", Short: "Delete the given keys, or all keys with --all",
		Args: func(cmd *cobra.Command, args []string) error {
			if shouldDeleteAll {
				return RequireArgs(0, "EXTENSION")(cmd, args)
			}
			return RequireArgs(-1, "EXTENSION", "KEY")(cmd, args)
		},
		RunE: func(cmd *cobra.Command, args []string) error {
			if shouldDeleteAll {
				return c.updateState(cmd, args[0], deleteAllKeys)
			}
			return c.updateState(cmd, args[0], func(tx state.Tx) (err error) {
				for _, key := range args[1:] {
					if _, err := getRequiredValue(tx, key); err != nil {
						return err
					}
				}
				for _, key := range args[1:] {
					err = cmp.Or(err, tx.Delete(key))
				}
				return err
			})
		},
	}
	cmd.Flags().BoolVar(&shouldDeleteAll, "all", false, "delete every key")
	return parseArgsManually(cmd, false)
}

func (c *commandSet) newStateExportCommand() *cobra.Command {
	return &cobra.Command{
		Use: "export EXTENSION", Short: "Print all of an extension's state as a JSON object", Args: RequireArgs(0, "EXTENSION"),
		RunE: func(cmd *cobra.Command, args []string) error {
			entries, err := readState(c, cmd, args[0], ReadEntries)
			if err != nil {
				return err
			}
			if store := hostapi.Get(c.host.Load()).DescribeStore(); store != "" && len(entries) == 0 {
				c.PrintDiagnostic(terminal.Yellow, "warning", args[0]+" has no state in "+store)
			}
			object := []byte{'{'}
			for i, entry := range entries {
				if !utf8.ValidString(entry.Key) {
					return fmt.Errorf("the key %q is not valid UTF-8, so JSON cannot represent it; move its value to another key", entry.Key)
				}
				if i > 0 {
					object = append(object, ',')
				}
				object = append(append(contract.AppendValidatedJSON(object, starlark.String(entry.Key)), ':'), entry.Value...)
			}
			return c.PrintJSON(json.RawMessage(append(object, '}')))
		},
	}
}

func (c *commandSet) newStateImportCommand() *cobra.Command {
	var shouldReplace bool
	cmd := &cobra.Command{
		Use: "import EXTENSION FILE|-", Short: "Import the keys of a JSON object, in one transaction", Args: RequireArgs(0, "EXTENSION", "FILE"),
		RunE: func(cmd *cobra.Command, args []string) error {
			object, err := c.readStateExport(args[1])
			if err != nil {
				return wrapInputError(args[1], err)
			}
			return c.updateState(cmd, args[0], func(tx state.Tx) (err error) {
				if shouldReplace {
					err = deleteAllKeys(tx)
				}
				for key, value := range object.Entries() {
					err = cmp.Or(err, putStateValue(tx, contract.FormatValue(key), value))
				}
				return err
			})
		},
	}
	cmd.Flags().BoolVar(&shouldReplace, "replace", false, "also delete the existing keys that are not in the file")
	return cmd
}

// readStateExport reads the JSON object that state export wrote. The size and nesting limits are raised,
// because the object contains many values and adds one nesting level.
func (c *Console) readStateExport(name string) (*starlark.Dict, error) {
	limits := dialect.Limits{}.ApplyDefaults()
	limits.Value, limits.Nesting = 16*limits.Value, limits.Nesting+1
	data, err := c.readInputWithLimit(name, limits.Value)
	if err == nil {
		err = validateJSONObject(data)
	}
	if err != nil {
		return nil, err
	}
	object, err := contract.ParseJSON(string(data), limits)
	if err != nil {
		return nil, err
	}
	return object.(*starlark.Dict), nil
}
