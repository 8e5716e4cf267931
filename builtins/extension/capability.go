package extension

import (
	"errors"
	"slices"
	"strings"
)

// Capabilities is a bit set of the side effects that a handler is permitted.
type Capabilities uint8

// The individual capabilities, followed by the sets ReadOnly and AllCapabilities.
const (
	ReadState Capabilities = 1 << iota
	WriteState
	ReadFS
	WriteFS
	Exec
	Network

	ReadOnly        = ReadState | ReadFS
	AllCapabilities = Network<<1 - 1
)

var capabilityNames = [...]string{"read_state", "write_state", "read_fs", "write_fs", "exec", "network"}

// ParseCapabilities returns the set of the capabilities listed in names.
func ParseCapabilities(names []string) (Capabilities, error) {
	var set Capabilities
	for _, name := range names {
		i := slices.Index(capabilityNames[:], name)
		if name == "" {
			return 0, errors.New("capabilities: got an empty name")
		}
		if i < 0 {
			return 0, ValidateEnum("capabilities", name, capabilityNames[:]...)
		}
		set |= 1 << i
	}
	return set, nil
}

// ListNames returns the names in the set. It never returns nil.
func (c Capabilities) ListNames() []string {
	names := []string{}
	for i, name := range capabilityNames {
		if c&(1<<i) != 0 {
			names = append(names, name)
		}
	}
	return names
}

func (c Capabilities) String() string { return strings.Join(c.ListNames(), ", ") }
