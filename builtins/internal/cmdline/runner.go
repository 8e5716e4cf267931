package cmdline

import (
	"slices"
	"strings"
)

// getRunner describes a package or environment manager that runs the command in its arguments.
func getRunner(name string) (wrapper, bool) {
	var w wrapper
	switch name {
	case "uv", "uvx":
		w = wrapper{
			valueOptions: "-b -C -c -f -i -P -p -w --allow-insecure-host --build-constraints --cache-dir --color --config-file " +
				"--config-setting --constraints --default-index --env-file --exclude-newer --extra --extra-index-url --find-links " +
				"--fork-strategy --from --group --index --index-strategy --index-url --keyring-provider --link-mode " +
				"--no-binary-package --no-build-package --no-extra --no-group --only-group --overrides --package --prerelease " +
				"--project --python --python-platform --refresh-package --reinstall-package --resolution --upgrade-package " +
				"--with --with-editable --with-requirements",
			chdirOptions: "--directory",
		}
		if name == "uv" {
			w.subcommands = []string{"run", "tool run"}
		}
	case "poetry":
		w = wrapper{subcommands: []string{"run"}, valueOptions: "-P --project", chdirOptions: "-C --directory"}
	case "pipenv", "pipx", "pdm", "hatch", "rye":
		w = wrapper{subcommands: []string{"run"}, valueOptions: "-e -p --env --project --python --spec --venv --pip-args --index-url"}
	case "conda", "mamba", "micromamba":
		w = wrapper{subcommands: []string{"run"}, valueOptions: "-n -p -r --name --prefix --root-prefix", chdirOptions: "--cwd"}
	case "pixi", "devbox":
		w = wrapper{subcommands: []string{"run", "exec"}, valueOptions: "-c -e -s --config --env --env-file --environment --manifest-path --spec"}
	case "npm", "npx":
		w = wrapper{valueOptions: "-p -w --cache --loglevel --package --prefix --registry --userconfig --workspace", scriptOptions: "-c --call"}
		if name == "npm" {
			w.subcommands = []string{"exec", "x"}
		}
	case "pnpm":
		w = wrapper{
			subcommands: []string{"exec", "dlx"}, valueOptions: "-F --filter --package --reporter --resume-from --workspace-concurrency",
			chdirOptions: "-C --dir", shellModeOptions: "-c --shell-mode",
		}
	case "yarn":
		w = wrapper{subcommands: []string{"exec", "dlx"}, valueOptions: "-p --package", chdirOptions: "--cwd"}
	case "bun":
		w = wrapper{subcommands: []string{"x", "run"}, valueOptions: "-F -p --env-file --filter --package", chdirOptions: "--cwd"}
	case "bunx", "pnpx":
		w = wrapper{valueOptions: "-p --package"}
	case "cross-env":
		w = wrapper{acceptsAssignments: true}
	case "bundle", "bundler":
		w = wrapper{subcommands: []string{"exec", "e"}, valueOptions: "--gemfile"}
	case "asdf", "pyenv", "rbenv", "nodenv", "goenv", "fnm", "composer", "opam", "stack", "cabal":
		w = wrapper{subcommands: []string{"exec"}, valueOptions: "--using --switch"}
	case "volta":
		w = wrapper{subcommands: []string{"run"}, valueOptions: "--node --npm --pnpm --yarn --env"}
	case "rustup":
		w = wrapper{subcommands: []string{"run"}, operandCount: 1}
	case "xcrun":
		w = wrapper{valueOptions: "--sdk --toolchain", noExecOptions: "-f --find"}
	case "direnv":
		w = wrapper{subcommands: []string{"exec"}, operandCount: 1}
	case "mise", "rtx":
		w = wrapper{subcommands: []string{"exec", "x"}, valueOptions: "-E -j --env --jobs", chdirOptions: "-C --cd", scriptOptions: "-c --command", permutesArgs: true}
	case "nix-shell":
		w = wrapper{scriptOptions: "--run --command", permutesArgs: true}
	case "nix":
		w = wrapper{subcommands: []string{"develop", "shell"}, separatorOptions: "-c --command", permutesArgs: true}
	case "dotenv":
		w = wrapper{subcommands: []string{"run", ""}, valueOptions: "-c -e -f -v --file"}
	case "dotenvx", "doppler", "op", "infisical":
		w = wrapper{subcommands: []string{"run"}, scriptOptions: "--command", permutesArgs: true}
	case "aws-vault":
		w = wrapper{subcommands: []string{"exec"}, valueOptions: "-d -t --backend --duration --mfa-token --prompt --region", operandCount: 1}
	default:
		return w, false
	}
	w.requiresExactOptions = true
	return w, true
}

// cutSubcommand returns the options that precede one of w.subcommands in args, and the words that follow it.
func cutSubcommand(args []word, w wrapper) (options []option, rest []word, found bool) {
	if len(w.subcommands) == 0 {
		return nil, args, true
	}
	w.permutesArgs = false
	options, args = parseOptions(args, w)
	for _, subcommand := range w.subcommands {
		names := strings.Fields(subcommand)
		if slices.EqualFunc(args[:min(len(names), len(args))], names, func(arg word, name string) bool { return arg.text == name }) {
			return options, args[len(names):], true
		}
	}
	return nil, nil, false
}
