package projectlog

import (
	"log/slog"
	"slices"

	"go.starlark.net/starlark"

	"github.com/starhost-dev/starhost/builtins/contract"
	"github.com/starhost-dev/starhost/builtins/dialect"
	"github.com/starhost-dev/starhost/starhost"
)

// QueryRecords returns the last maxCount records of the host's project, or all records if maxCount is 0. If
// extensionName is not empty, it returns only the records of that extension.
func QueryRecords(host *starhost.Host, maxCount int, extensionName string) ([]Record, error) {
	lines, err := getProjectLog(host).ReadTail(0)
	return selectLastRecords(lines, maxCount, extensionName), err
}

// A Record is a line of a project's log, with its fields in order.
type Record struct{ *starlark.Dict }

func parseRecord(line string) Record {
	value, _ := contract.ParseJSON(line, dialect.Limits{}.ApplyDefaults())
	fields, ok := value.(*starlark.Dict)
	if !ok { // the line exceeded the length limit and was truncated
		fields = new(starlark.Dict)
		_ = fields.SetKey(starlark.String(slog.MessageKey), starlark.String(line)) // cannot fail on a new dict
	}
	return Record{maskCredentials(fields).(*starlark.Dict)} // a log may predate masking on write
}

// selectLastRecords parses and returns the last maxCount records in lines. If extensionName is not empty,
// it skips the records of other extensions.
func selectLastRecords(lines []string, maxCount int, extensionName string) (records []Record) {
	for i := len(lines) - 1; i >= 0 && (maxCount <= 0 || len(records) < maxCount); i-- {
		if record := parseRecord(lines[i]); extensionName == "" || record.GetString("extension") == extensionName {
			records = append(records, record)
		}
	}
	slices.Reverse(records)
	return records
}

// GetString returns the value of the field key, or "" if it is missing or not a string.
func (r Record) GetString(key string) string {
	value, _, _ := r.Get(starlark.String(key)) // a string is always hashable
	text, _ := value.(starlark.String)
	return string(text)
}

// PopString removes the field key, and returns its value as [Record.GetString] does.
func (r Record) PopString(key string) string {
	defer r.Delete(starlark.String(key)) //nolint:errcheck // the dict isn't frozen
	return r.GetString(key)
}
