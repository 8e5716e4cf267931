# The reply is a literal string, because a second jq process would double the time.
command=$("$JQ" -r '.tool_input.command // ""')
pattern='git +push.* --force'
if [[ $command =~ $pattern ]]; then
  echo '{"hookSpecificOutput":{"hookEventName":"PreToolUse","permissionDecision":"deny","permissionDecisionReason":"Force pushes are not allowed."}}'
fi
