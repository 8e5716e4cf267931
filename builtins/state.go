package builtins

import (
	"errors"
	"fmt"

	"go.starlark.net/starlark"

	"github.com/starhost-dev/starhost/builtins/contract"
	"github.com/starhost-dev/starhost/builtins/dialect"
	"github.com/starhost-dev/starhost/builtins/extension"
)

func newStateMembers() []contract.Member {
	return []contract.Member{{
		Name: "state", Value: unboundState{}, Type: dialect.StaticType{{Name: "vis.state"}},
		Doc: "A persistent dict of plain data. There is one for each combination of project and extension name. It has the methods of a " +
			"dict, and its keys are strings. Assignment stores a copy of the value, in which tuples and sets become lists, and each " +
			"record becomes an equal dict. Assigning None deletes the key.\n\n" +
			"A transaction starts at the handler's first access to `vis.state`. It lasts until the handler returns or makes a blocking " +
			"call (`vis.shell`, `vis.http`, `vis.ask`, `vis.sleep` or `vis.call`). During the transaction, no other call in any process " +
			"can access the state, so `vis.state[\"n\"] = vis.state.get(\"n\", 0) + 1` is atomic. Changes to a list or dict that was read " +
			"from the state are saved too, as in `vis.state[\"todos\"].append(x)`. Such a value is frozen when the transaction ends.\n\n" +
			"The transaction commits when the handler returns, makes a blocking call, or calls `fail` or `vis.fail`. It rolls back after " +
			"a run-time error, a timeout or a cancellation, or if the process is killed. Writes are on disk before the reply is sent.",
	}}
}

// unboundState is vis.state before the dialect has bound it to a handler.
type unboundState struct{ starlark.NoneType }

var _ dialect.ThreadBinder = unboundState{}

func (unboundState) Type() string {
	return "vis.state (not accessible through an alias or getattr; write vis.state directly)"
}
func (unboundState) String() string { return "vis.state" }

// BindThread implements [dialect.ThreadBinder].
func (unboundState) BindThread(thread *starlark.Thread) (starlark.Value, error) {
	scope, err := extension.GetScope(thread, "vis.state")
	if err != nil {
		return nil, err
	}
	return scope.GetState(), nil
}

var (
	_ starlark.HasSetKey       = (*State)(nil)
	_ starlark.IterableMapping = (*State)(nil)
	_ starlark.Sequence        = (*State)(nil)
	_ starlark.HasAttrs        = (*State)(nil)
	_ starlark.Container       = (*State)(nil)
)

// Type implements [starlark.Value].
func (*State) Type() string { return "vis.state" }

func (*State) String() string { return "<vis.state; dict(vis.state) gives its content>" }

// Freeze implements [starlark.Value].
func (*State) Freeze() {}

// Truth implements [starlark.Value].
func (s *State) Truth() starlark.Bool { return s.Len() > 0 }

// Hash implements [starlark.Value].
func (*State) Hash() (uint32, error) { return 0, errors.New("unhashable type: vis.state") }

func unpackStateKey(key starlark.Value) (string, error) {
	text, ok := key.(starlark.String)
	if !ok {
		return "", fmt.Errorf("vis.state: got a key of type %s, expected a string; convert it with str()", key.Type())
	}
	return string(text), nil
}

// Get implements [starlark.Mapping].
func (s *State) Get(key starlark.Value) (starlark.Value, bool, error) {
	name, err := unpackStateKey(key)
	if err != nil {
		return nil, false, err
	}
	value, err := s.readValue(name)
	return value, value != nil, err
}

// Has implements [starlark.Container]; without it, the in operator would discard the errors of Get.
func (s *State) Has(key starlark.Value) (bool, error) {
	if _, isString := key.(starlark.String); !isString {
		return false, nil
	}
	_, found, err := s.Get(key)
	return found, err
}

// SetKey implements [starlark.HasSetKey].
func (s *State) SetKey(key, value starlark.Value) error {
	name, err := unpackStateKey(key)
	if err != nil {
		return err
	}
	return s.writeValue(name, value)
}

// Len implements [starlark.Sequence].
func (s *State) Len() (count int) {
	err := s.ensureTransaction(extension.ReadState)
	if err == nil {
		count, err = s.tx.Len()
	}
	s.abortOnError(err)
	return count
}

// Iterate implements [starlark.Iterable]. It yields a snapshot of the keys.
func (s *State) Iterate() starlark.Iterator {
	keys, err := s.listKeys(extension.ReadState)
	s.abortOnError(err)
	return contract.NewStringList(keys).Iterate()
}

// Items implements [starlark.IterableMapping].
func (s *State) Items() []starlark.Tuple {
	items, err := s.readItems()
	s.abortOnError(err)
	return items
}

func (s *State) readItems() ([]starlark.Tuple, error) {
	keys, err := s.listKeys(extension.ReadState)
	if err != nil {
		return nil, err
	}
	items := make([]starlark.Tuple, len(keys))
	for i, key := range keys {
		value, err := s.readValue(key)
		if err != nil {
			return nil, err
		}
		items[i] = starlark.Tuple{starlark.String(key), value}
	}
	return items, nil
}

// Attr implements [starlark.HasAttrs].
func (s *State) Attr(name string) (starlark.Value, error) {
	return stateMethods.GetValue(s, "vis.state.", name), nil
}

// AttrNames implements [starlark.HasAttrs].
func (*State) AttrNames() []string { return stateMethods.ListNames() }

var stateMethods = contract.Attributes[*State]{
	{Name: "clear", Signature: dialect.DeclareSignature("() -> None"), Call: (*State).clearItems, Doc: "Deletes every key."},
	{
		Name: "get", Signature: dialect.DeclareSignature("(key: str, default = None)"), Call: (*State).getValue,
		Doc: "Returns the value of `key`, or `default` if it is missing.",
	},
	{
		Name: "items", Signature: dialect.DeclareSignature("() -> list[tuple]"), Doc: "Returns the (key, value) pairs.",
		Call: func(s *State, call contract.BuiltinCall) (starlark.Value, error) {
			return s.listItems(call, func(item starlark.Tuple) starlark.Value { return item })
		},
	},
	{
		Name: "keys", Signature: dialect.DeclareSignature("() -> list[str]"), Doc: "Returns the keys.",
		Call: func(s *State, call contract.BuiltinCall) (starlark.Value, error) {
			keys, err := s.listKeys(extension.ReadState)
			return contract.NewStringList(keys), errors.Join(call.UnpackArgs(), err)
		},
	},
	{
		Name: "pop", Signature: dialect.DeclareSignature("(key: str, default = ...)"), Call: (*State).popValue,
		Doc: "Deletes `key` and returns its value. If it is missing, returns `default`, or fails if there is none.",
	},
	{Name: "popitem", Signature: dialect.DeclareSignature("() -> tuple"), Call: (*State).popItem, Doc: "Deletes the first key, and returns it with its value."},
	{
		Name: "setdefault", Signature: dialect.DeclareSignature("(key: str, default = None)"), Call: (*State).setDefault,
		Doc: "Stores `default` if `key` is missing, and returns the value of `key`.",
	},
	{
		Name: "update", Signature: dialect.DeclareSignature("(pairs: Iterable = [], /, **kwargs) -> None"), Call: (*State).updateItems,
		Doc: "Stores the entries of a dict or a list of pairs, and the keyword arguments.",
	},
	{
		Name: "values", Signature: dialect.DeclareSignature("() -> list"), Doc: "Returns the values.",
		Call: func(s *State, call contract.BuiltinCall) (starlark.Value, error) {
			return s.listItems(call, func(item starlark.Tuple) starlark.Value { return item[1] })
		},
	},
}

func (s *State) listItems(call contract.BuiltinCall, selectValue func(starlark.Tuple) starlark.Value) (starlark.Value, error) {
	items, err := s.readItems()
	selected := make([]starlark.Value, len(items))
	for i, item := range items {
		selected[i] = selectValue(item)
	}
	return starlark.NewList(selected), errors.Join(call.UnpackArgs(), err)
}

// lookupKey unpacks the key and default parameters, and calls findValue with the key.
func lookupKey(call contract.BuiltinCall, findValue func(string) (starlark.Value, error)) (key string, found, fallback starlark.Value, err error) {
	if err = call.UnpackArgs(&key, &fallback); err == nil {
		found, err = findValue(key)
	}
	return key, found, fallback, err
}

func (s *State) getValue(call contract.BuiltinCall) (starlark.Value, error) {
	_, found, fallback, err := lookupKey(call, s.readValue)
	return coalesceValues(found, fallback), err
}

func (s *State) setDefault(call contract.BuiltinCall) (starlark.Value, error) {
	key, found, fallback, err := lookupKey(call, s.readValue)
	if err == nil && found == nil && fallback != nil {
		if err = s.writeValue(key, fallback); err == nil {
			found, err = s.readValue(key)
		}
	}
	return coalesceValues(found), err
}

func (s *State) popValue(call contract.BuiltinCall) (starlark.Value, error) {
	key, found, fallback, err := lookupKey(call, s.removeValue)
	if err == nil && found == nil && fallback == nil {
		err = fmt.Errorf("%s: missing key %q", call.Name, key)
	}
	return coalesceValues(found, fallback), err
}

func (s *State) popItem(call contract.BuiltinCall) (starlark.Value, error) {
	keys, err := s.listKeys(extension.ReadState)
	if err = errors.Join(call.UnpackArgs(), err); err != nil {
		return nil, err
	}
	if len(keys) == 0 {
		return nil, fmt.Errorf("%s: the state is empty", call.Name)
	}
	value, err := s.removeValue(keys[0])
	return starlark.Tuple{starlark.String(keys[0]), value}, err
}

func (s *State) updateItems(call contract.BuiltinCall) (starlark.Value, error) {
	var (
		pairs  starlark.Value = starlark.Tuple{}
		kwargs []starlark.Tuple
	)
	if err := call.UnpackArgs(&pairs, &kwargs); err != nil {
		return nil, err
	}
	updates, err := starlark.Call(call.Thread, starlark.Universe["dict"], starlark.Tuple{pairs}, kwargs)
	if err != nil {
		return nil, call.WrapError(err)
	}
	for key, value := range updates.(*starlark.Dict).Entries() {
		if err := s.SetKey(key, value); err != nil {
			return nil, err
		}
	}
	return starlark.None, nil
}

func (s *State) clearItems(call contract.BuiltinCall) (starlark.Value, error) {
	keys, err := s.listKeys(extension.WriteState)
	if err = errors.Join(call.UnpackArgs(), err); err != nil {
		return nil, err
	}
	for _, key := range keys {
		if err := s.writeValue(key, starlark.None); err != nil {
			return nil, err
		}
	}
	return starlark.None, nil
}
