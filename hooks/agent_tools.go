package hooks

import "strings"

// FindOpForAgentName returns the built-in operation that stands for a coding
// agent's own name of a tool or an event, or "". Case is ignored.
func FindOpForAgentName(name string) string {
	switch strings.ToLower(name) {
	case "bash", "powershell", "shell", "run_shell_command":
		return Shell
	case "write", "write_file", "edit", "strreplace", "replace", "multiedit", "notebookedit", "editnotebook", "delete", "apply_patch", "applypatch":
		return Patch
	case "read", "readfile", "notebookread", "read_file", "read_many_files", "view_image":
		return Read
	case "grep", "grep_search", "search_file_content", "glob", "ls", "list", "list_directory":
		return Search
	case "webfetch", "web_fetch":
		return Fetch
	case "sessionstart":
		return Start
	case "userpromptsubmit", "beforeagent", "beforesubmitprompt":
		return Prompt
	case "stop", "afteragent":
		return Stop
	}
	return ""
}
