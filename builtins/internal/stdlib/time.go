package stdlib

import (
	"errors"
	"fmt"
	"math"
	"strings"
	"time"
	_ "time/tzdata" // zone names work on a machine without a zone database

	startime "go.starlark.net/lib/time"
	"go.starlark.net/starlark"

	"github.com/starhost-dev/starhost/builtins/contract"
	"github.com/starhost-dev/starhost/builtins/dialect"
)

const timeDoc = `Times and durations. The clock can't be read while an extension loads. To wait, use vis.sleep.

A time has the fields year, month, day, hour, minute, second, nanosecond, unix and unix_nano, and the methods
in_location(zone) and format(layout). The layout uses Go's syntax, such as "2006-01-02 15:04:05".
A duration has the fields hours, minutes, seconds, milliseconds, microseconds and nanoseconds.
Times and durations can be compared, added and subtracted: time.now() - 2 * time.hour.`

func newTimeModule() *contract.Module {
	start := time.Now()
	return &contract.Module{
		Name: "time",
		Doc:  timeDoc,
		Members: []contract.Member{
			newFunction("now", "() -> time.Time", "Return the current time, in the local time zone.",
				wrapClockFunc(func(now time.Time) starlark.Value { return startime.Time(now) })),
			newFunction("time", `(*, year: int = 1970, month: int = 1, day: int = 1, hour: int = 0, minute: int = 0, second: int = 0, nanosecond: int = 0, location: str = "UTC") -> float | time.Time`,
				"With no arguments, return the seconds since 1970, as Python does. Otherwise, return the time with the given fields.", newTime),
			newFunction("monotonic", "() -> float", "Return the seconds on a clock that never decreases. Only the difference between two results is meaningful.",
				wrapClockFunc(func(now time.Time) starlark.Value { return starlark.Float(now.Sub(start).Seconds()) })),
			newFunction("from_timestamp", "(sec: float, nsec: int = 0) -> time.Time", "Return the time sec seconds and nsec nanoseconds after the start of 1970, in the local time zone.", convertTimestamp),
			newFunction("parse_time", `(x: str, format: str = "2006-01-02T15:04:05Z07:00", location: str = "UTC") -> time.Time`,
				"Parse a time. format is a Go layout, RFC 3339 by default. location is the time zone to use if x has no offset.", parseTime),
			newFunction("parse_duration", "(d: str | time.Duration) -> time.Duration", `Parse a duration such as "1h30m" or "250ms".`, wrapStarlarkTimeFunc("parse_duration")),
			newFunction("strftime", "(format: str, t: time.Time = time.now()) -> str",
				`Format a time with Python's format codes, as in time.strftime("%Y-%m-%d %H:%M:%S").`, formatTime),
			newFunction("is_valid_timezone", "(name: str) -> bool", `Report whether name is a time zone, such as "Europe/Paris".`, wrapStarlarkTimeFunc("is_valid_timezone")),
			newConstant("Time", "The type of times, for annotations. In JSON, a time is an RFC 3339 string.", contract.Time),
			newConstant("Duration", `The type of durations, for annotations. In JSON, a duration is a string such as "1h30m".`, contract.Duration),
			newDurationConstant("nanosecond", time.Nanosecond),
			newDurationConstant("microsecond", time.Microsecond),
			newDurationConstant("millisecond", time.Millisecond),
			newDurationConstant("second", time.Second),
			newDurationConstant("minute", time.Minute),
			newDurationConstant("hour", time.Hour),
		},
	}
}

var durationType = dialect.StaticType{{Name: "time.Duration"}}

func newDurationConstant(unit string, value time.Duration) contract.Member {
	return contract.Member{Name: unit, Type: durationType, Doc: "A duration of one " + unit + ".", Value: startime.Duration(value)}
}

// declareTimeTypes declares the value types of go.starlark.net/lib/time, which implements their members.
func declareTimeTypes() []dialect.TypeDeclaration {
	declareField := func(name, typeText, doc string) dialect.Declaration {
		return dialect.Declaration{Name: name, Type: dialect.ParseStaticType(typeText), Doc: doc}
	}
	return []dialect.TypeDeclaration{
		{Name: "time.Time", Doc: "An instant, with a time zone.", Members: []dialect.Declaration{
			declareField("year", "int", "The year."),
			declareField("month", "int", "The month, from 1 to 12."),
			declareField("day", "int", "The day of the month, from 1 to 31."),
			declareField("hour", "int", "The hour, from 0 to 23."),
			declareField("minute", "int", "The minute, from 0 to 59."),
			declareField("second", "int", "The second, from 0 to 59."),
			declareField("nanosecond", "int", "The nanoseconds within the second."),
			declareField("unix", "int", "The seconds since 1970."),
			declareField("unix_nano", "int", "The nanoseconds since 1970."),
			{Name: "in_location", Signature: dialect.DeclareSignature("(zone: str, /) -> time.Time"), Doc: "Return the same instant in another time zone."},
			{Name: "format", Signature: dialect.DeclareSignature("(layout: str, /) -> str"), Doc: `Format the time with a Go layout, such as "2006-01-02 15:04:05".`},
		}},
		{Name: "time.Duration", Doc: "The difference between two times.", Members: []dialect.Declaration{
			declareField("hours", "float", "The whole duration in hours."),
			declareField("minutes", "float", "The whole duration in minutes."),
			declareField("seconds", "float", "The whole duration in seconds."),
			declareField("milliseconds", "int", "The whole duration in milliseconds."),
			declareField("microseconds", "int", "The whole duration in microseconds."),
			declareField("nanoseconds", "int", "The whole duration in nanoseconds."),
		}},
	}
}

// wrapStarlarkTimeFunc adapts the function called name in go.starlark.net/lib/time, which has one parameter.
func wrapStarlarkTimeFunc(name string) builtinImpl {
	return func(call contract.BuiltinCall) (starlark.Value, error) {
		var arg starlark.Value
		if err := call.UnpackArgs(&arg); err != nil {
			return nil, err
		}
		return callStarlarkTimeFunc(call.Thread, name, arg)
	}
}

// callStarlarkTimeFunc calls the function called name in go.starlark.net/lib/time, and removes the prefixes from its errors.
func callStarlarkTimeFunc(thread *starlark.Thread, name string, args ...starlark.Value) (starlark.Value, error) {
	result, err := startime.Module.Members[name].(*starlark.Builtin).CallInternal(thread, args, nil)
	if err != nil {
		return nil, errors.New(strings.TrimPrefix(strings.TrimPrefix(err.Error(), name+": "), "time: "))
	}
	return result, nil
}

// readClock returns the current time, or an error at load time. [startime.SetNow] can replace the clock of a
// thread.
func readClock(call contract.BuiltinCall) (time.Time, error) {
	if run := dialect.GetRun(call.Thread); run != nil && run.IsLoading() {
		return time.Time{}, errors.New("the clock can't be read while loading; read it inside a tool or a hook")
	}
	if clock := startime.Now(call.Thread); clock != nil {
		return clock()
	}
	return time.Now(), nil
}

// wrapClockFunc returns a builtin without parameters that calls fn with the current time.
func wrapClockFunc(fn func(now time.Time) starlark.Value) builtinImpl {
	return func(call contract.BuiltinCall) (starlark.Value, error) {
		if err := call.UnpackArgs(); err != nil {
			return nil, err
		}
		now, err := readClock(call)
		return fn(now), err
	}
}

func newTime(call contract.BuiltinCall) (starlark.Value, error) {
	if len(call.Args)+len(call.Kwargs) == 0 {
		now, err := readClock(call)
		return starlark.Float(float64(now.UnixMicro()) / 1e6), err
	}
	if len(call.Args) > 0 {
		return nil, errors.New("got positional arguments, expected keyword arguments: time.time(year = 2030, month = 1, day = 31)")
	}
	year, month, day, zone := 1970, 1, 1, "UTC"
	var hour, minute, second, nanosecond int
	if err := call.UnpackArgs(&year, &month, &day, &hour, &minute,
		&second, &nanosecond, &zone); err != nil {
		return nil, err
	}
	location, err := time.LoadLocation(zone)
	if err != nil {
		return nil, err
	}
	return startime.Time(time.Date(year, time.Month(month), day, hour, minute, second, nanosecond, location)), nil
}

func convertTimestamp(call contract.BuiltinCall) (starlark.Value, error) {
	var seconds numberArg
	var nanoseconds int64
	if err := call.UnpackArgs(&seconds, &nanoseconds); err != nil {
		return nil, err
	}
	const maxExactInteger = 1 << 53
	integerPart, fraction := math.Modf(seconds.toFloat())
	if !isFinite(integerPart) || math.Abs(integerPart) > maxExactInteger {
		return nil, fmt.Errorf("%s seconds is out of range", seconds)
	}
	// A float64 represents a current timestamp to about a microsecond, so round the fraction to microseconds.
	return startime.Time(time.Unix(int64(integerPart), nanoseconds+1000*int64(math.Round(fraction*1e6)))), nil
}

func parseTime(call contract.BuiltinCall) (starlark.Value, error) {
	text, format, zone := "", time.RFC3339, "UTC"
	if err := call.UnpackArgs(&text, &format, &zone); err != nil {
		return nil, err
	}
	parsed, err := callStarlarkTimeFunc(call.Thread, "parse_time", starlark.String(text), starlark.String(format), starlark.String(zone))
	if err != nil && strings.Contains(format, "%") {
		return nil, fmt.Errorf(`got the format %q, expected Go's layout, which is an example of the reference time: "2006-01-02 15:04:05"`, format)
	}
	return parsed, err
}

// A timeArg unpacks a time.
type timeArg struct {
	value time.Time
	isSet bool
}

func (t *timeArg) Unpack(arg starlark.Value) error {
	value, ok := arg.(startime.Time)
	if !ok {
		return fmt.Errorf("got %s, expected a time; create one with time.from_timestamp", arg.Type())
	}
	t.value, t.isSet = time.Time(value), true
	return nil
}

func formatTime(call contract.BuiltinCall) (starlark.Value, error) {
	var format string
	var t timeArg
	if err := call.UnpackArgs(&format, &t); err != nil {
		return nil, err
	}
	if !t.isSet {
		var err error
		if t.value, err = readClock(call); err != nil {
			return nil, err
		}
	}

	output := boundedBuilder{sizeBudget: newSizeBudget(call)}
	for {
		before, rest, found := strings.Cut(format, "%")
		if err := output.writeString(before); err != nil || !found {
			return output.buildString(), err
		}
		code := rest[:min(1, len(rest))]
		field, ok := formatTimeField(t.value, code)
		if !ok {
			return nil, fmt.Errorf("got %%%s, expected %% and one of aAbBdDefFHIjmMpsSTuwyYzZ%%", code)
		}
		if err := output.writeString(field); err != nil {
			return nil, err
		}
		format = rest[1:]
	}
}

// formatTimeField formats the field of t that the strftime code selects. It returns false for an unknown code.
func formatTimeField(t time.Time, code string) (string, bool) {
	switch code {
	case "%":
		return "%", true
	case "f":
		return fmt.Sprintf("%06d", t.Nanosecond()/1000), true
	case "s":
		return fmt.Sprint(t.Unix()), true
	case "w":
		return fmt.Sprint(int(t.Weekday())), true
	case "u":
		return fmt.Sprint(int(t.Weekday()+6)%7 + 1), true
	}
	layout, ok := map[string]string{
		"a": "Mon", "A": "Monday", "b": "Jan", "B": "January", "d": "02", "D": "01/02/06", "e": "_2",
		"F": time.DateOnly, "H": "15", "I": "03", "j": "002", "m": "01", "M": "04", "p": "PM", "S": "05",
		"T": time.TimeOnly, "y": "06", "Y": "2006", "z": "-0700", "Z": "MST",
	}[code]
	return t.Format(layout), ok
}
