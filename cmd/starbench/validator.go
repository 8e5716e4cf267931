package main

import (
	"bytes"
	"encoding/json"
	"fmt"
	"slices"
)

// A validator returns an error if output is incorrect.
type validator func(output []byte) error

// expectEqual returns an error unless actual equals expected.
func expectEqual[T comparable](actual, expected T) error {
	if actual != expected {
		return fmt.Errorf("got %.300q, expected %.300q", fmt.Sprint(actual), fmt.Sprint(expected))
	}
	return nil
}

// expectOutput returns a validator that compares the output, without surrounding whitespace, with expected.
func expectOutput(expected string) validator {
	return func(output []byte) error { return expectEqual(string(bytes.TrimSpace(output)), expected) }
}

// expectSubstring returns a validator that requires the output to contain expected.
func expectSubstring(expected string) validator {
	return func(output []byte) error {
		if !bytes.Contains(output, []byte(expected)) {
			return fmt.Errorf("got %.300q, expected %q in it", output, expected)
		}
		return nil
	}
}

// expectJSON returns a validator that decodes the output as JSON into a T, and calls validate.
func expectJSON[T any](validate func(T) error) validator {
	return func(output []byte) error {
		var value T
		if err := json.Unmarshal(output, &value); err != nil {
			return fmt.Errorf("got %.300q: %w", output, err)
		}
		return validate(value)
	}
}

// expectLoadedExtensions returns a validator for `list --json` that requires extensionCount extensions with status "ok".
func expectLoadedExtensions(extensionCount int) validator {
	type entry struct{ Status string }
	return expectJSON(func(list struct{ Extensions []entry }) error {
		return expectEqual(len(slices.DeleteFunc(list.Extensions, func(e entry) bool { return e.Status != "ok" })), extensionCount)
	})
}
