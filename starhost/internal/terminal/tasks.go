package terminal

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"
)

// A Task is a running operation. It is displayed below all other output until [Screen.FinishTask] is
// called.
type Task struct {
	ID    uint64
	Depth int
	Title string
	// Lines are displayed below Title, as plain text.
	Lines []string

	startTime time.Time
}

const frameInterval = 80 * time.Millisecond

// IsAnimated reports whether the screen can display and redraw tasks.
func (s *Screen) IsAnimated() bool { return s.supportsEscapes }

// ShowTask adds task, or updates the task with the same ID. The terminal is redrawn once per frameInterval,
// regardless of the number of calls.
func (s *Screen) ShowTask(task Task) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if i := slices.IndexFunc(s.tasks, func(t Task) bool { return t.ID == task.ID }); i >= 0 {
		task.startTime = s.tasks[i].startTime
		s.tasks[i] = task
		return
	}
	task.startTime = time.Now()
	if s.tasks = append(s.tasks, task); s.redrawTimer == nil {
		s.redrawTimer = time.AfterFunc(frameInterval, s.redrawTasks)
	}
}

// FinishTask removes the task with the given id, and prints text instead.
func (s *Screen) FinishTask(id uint64, text string) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.tasks = slices.DeleteFunc(s.tasks, func(t Task) bool { return t.ID == id })
	return s.writeLocked(text)
}

// suspendTasks hides all tasks until resume is called, so that the user can type.
func (s *Screen) suspendTasks() (resume func()) {
	addSuspendCount := func(delta int) {
		s.mu.Lock()
		defer s.mu.Unlock()
		s.suspendCount += delta
		_ = s.writeLocked("") // the next write reports the error
	}
	addSuspendCount(+1)
	return func() { addSuspendCount(-1) }
}

func (s *Screen) redrawTasks() {
	s.mu.Lock()
	defer s.mu.Unlock()
	if len(s.tasks) == 0 || s.writeLocked("") != nil {
		s.redrawTimer = nil
		return
	}
	s.redrawTimer.Reset(frameInterval)
}

// renderFrame returns text, preceded by the escape sequence that erases the drawn tasks and followed by the
// current task lines.
func (s *Screen) renderFrame(text string) string {
	if s.drawnLineCount > 0 {
		text, s.drawnLineCount = fmt.Sprintf("\r\x1b[%dA\x1b[J", s.drawnLineCount)+text, 0
	}
	if s.suspendCount > 0 || len(s.tasks) == 0 {
		return text
	}
	width, height := s.getSize()
	width, height = cmp.Or(width, 80)-1, cmp.Or(height, 24)-1
	var lines []string
	for _, task := range s.tasks {
		lines = append(lines, s.formatTaskLines(task, width)...)
	}
	// Limit the lines to the terminal's size, because a wrapped or scrolled line cannot be erased.
	for _, line := range lines[:min(len(lines), height)] {
		text += line + "\n"
		s.drawnLineCount++
	}
	return text
}

func (s *Screen) formatTaskLines(task Task, width int) []string {
	spinnerFrames := []rune("⠋⠙⠹⠸⠼⠴⠦⠧⠇⠏")
	elapsed, indent := time.Since(task.startTime), strings.Repeat("  ", min(task.Depth, width/8))
	elapsedLabel := ""
	if elapsed >= time.Second {
		elapsedLabel = " " + elapsed.Truncate(time.Second).String()
	}
	availableWidth := max(width-len(indent)-2, 1)
	spinnerFrame := s.ApplyStyle(Cyan, string(spinnerFrames[int(elapsed/frameInterval)%len(spinnerFrames)]))
	lines := []string{indent + spinnerFrame + " " + truncateLine(SanitizeLine(task.Title), max(availableWidth-len(elapsedLabel), 1)) + s.ApplyStyle(Dim, elapsedLabel)}
	for _, line := range task.Lines {
		lines = append(lines, indent+"  "+s.ApplyStyle(Dim, truncateLine(SanitizeLine(line), availableWidth)))
	}
	return lines
}

// FormatProgress formats value as a fraction of total, followed by label. On a terminal it draws a progress
// bar. A total of 0 means that the total is unknown.
func (s *Screen) FormatProgress(label string, value, total float64) string {
	const barWidth = 24
	formatNumber := func(number float64) string {
		return strings.TrimSuffix(strings.TrimRight(fmt.Sprintf("%.2f", number), "0"), ".")
	}
	var indicator string
	switch {
	case total > 0 && s.supportsEscapes:
		fraction := min(max(value/total, 0), 1)
		filledWidth := int(fraction * barWidth)
		indicator = fmt.Sprintf("%s%s %3d%%", strings.Repeat("█", filledWidth), strings.Repeat("░", barWidth-filledWidth), int(fraction*100))
	case total > 0:
		indicator = formatNumber(value) + "/" + formatNumber(total)
	case value != 0:
		indicator = formatNumber(value)
	}
	return strings.TrimSpace(indicator + " " + SanitizeLine(label))
}
