#!/bin/sh
# Tests the hooks and the MCP server with the real Claude Code, Codex, Gemini CLI
# and Copilot CLI, on Linux.
#
#   testdata/agents/real.sh [DIR [TEST_PATTERN]]
#
# The script installs any missing agents from npm into DIR. The agents run with an empty
# home directory and no credentials, against a scripted model, in a new network
# namespace that has only loopback. Requires Node.js 26, npm, git, unshare and ip.
set -eu
dir=${1:-${TMPDIR:-/tmp}/starhost-agents-$(id -u)}
pattern=${2:-TestRealAgents}
packages='@anthropic-ai/claude-code@2.1.359 @openai/codex@0.177.4 @google/gemini-cli@0.72.0 @github/copilot@1.0.102'

node_major=$(node -p 'parseInt(process.versions.node)')
if [ "$node_major" -lt 26 ]; then
	echo "real.sh: found Node.js $node_major, expected 26 or later" >&2
	exit 1
fi
for package in $packages; do
	if ! grep -qs "\"version\": \"${package##*@}\"" "$dir/node_modules/${package%@*}/package.json"; then
		# shellcheck disable=SC2086 # one argument per package
		npm install --prefix "$dir" --no-audit --no-fund --ignore-scripts $packages
		break
	fi
done
STARHOST_TEST_AGENTS=$(cd "$dir/node_modules/.bin" && pwd)
export STARHOST_TEST_AGENTS
# --ignore-scripts skips Claude Code's install script, which replaces a stub with this executable.
ln -sf "../@anthropic-ai/claude-code-linux-$(node -p process.arch)/claude" "$STARHOST_TEST_AGENTS/claude"

cd "$(dirname "$0")/../../cmd/starhost"
go test -run '^$' . # downloads the Go modules before unshare disables network access
exec unshare --map-root-user --net sh -c 'ip link set lo up && exec go test -count=1 -timeout 30m -v -run "$1" .' sh "$pattern"
