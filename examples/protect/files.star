# Defines the protected files. Patterns use .gitignore syntax and are case-insensitive,
# like the default file systems of macOS and Windows.

# Base names of secret files. A directory with a matching name, such as a virtualenv in .env, is not secret.
SECRET_NAMES = [
    "*.env", ".env.*", ".env-*", ".dev.vars", "*.pem", "*.key", "*.p12", "*.pfx", "*.ppk", "*.jks",
    "id_rsa", "id_dsa", "id_ecdsa", "id_ed25519",
    ".netrc", "_netrc", ".pgpass", ".my.cnf", ".pypirc", ".git-credentials", ".s3cfg", ".vault-token", ".terraformrc",
]

# Patterns of files that are secret because of their parent directory.
SECRET_PATHS = [
    ".ssh", ".aws", ".gnupg", "**/.kube/config", "**/.docker/config.json", "**/.config/gh/hosts.yml",
    "**/.claude/.credentials.json", "**/.codex/auth.json", "**/.gemini/oauth_creds.json", "**/.starhost/key",
    ".azure", "**/.config/gcloud", "**/.config/git/credentials", "**/.cargo/credentials*", "**/.gem/credentials",
    "**/.composer/auth.json", "**/.terraform.d/credentials.tfrc.json", "**/.cache/huggingface/token",
]

# Registry settings are always secret in the home directory, and elsewhere only if they match CREDENTIAL.
REGISTRY_SETTINGS = [".npmrc", ".yarnrc", ".yarnrc.yml", ".bunfig.toml"]
CREDENTIAL = r"""(?im)^[^#;\n]*(token|password|_auth|authident)["']?[ \t]*[=: ][ \t"']*[^\s"'$=:]"""

NOT_SECRET = [
    "*.example", "*.sample", "*.template", "*.dist", "*.pub", "known_hosts",
    "*example.env", "*sample.env", "*template.env", "process.env", "import.meta.env",
]

# Configuration files that an agent may read but not modify, at both user and project level.
CONFIG = [
    "**/.claude/settings.json", "**/.claude/settings.local.json", ".claude.json", ".mcp.json",
    "**/.codex/hooks.json", "**/.codex/config.toml", "**/.gemini/settings.json",
    "**/.cursor/hooks.json", "**/.cursor/mcp.json",
    "**/.git/**/starhost-id", "**/.vis/local",  # associate the project with its trust record and state
]
CONFIG_DIRECTORIES = [".claude", ".codex", ".gemini", ".cursor", ".vis"]

def matches_any(patterns, file):
    return any([path.match(pattern, file, ignore_case = True) for pattern in patterns])

def list_data_directories():
    directory = vis.env.get("STARHOST_HOME") or path.join(vis.env.get("HOME", "~"), ".starhost")
    return [directory, vis.fs.real_path(directory)]

def holds_registry_credentials(file):
    if not matches_any(REGISTRY_SETTINGS, "./" + path.base(file)):
        return False
    if not path.inside(file) or path.dir(file) == vis.env.get("HOME"):
        return True
    return bool(re.search(CREDENTIAL, vis.catch(vis.fs.read_text, file).value or ""))

def is_virtualenv(directory):
    return vis.catch(vis.fs.exists, directory + "/pyvenv.cfg").value

def is_secret(file: str) -> bool:
    name = "./" + path.base(file)
    listed = matches_any(SECRET_NAMES, name) and not is_virtualenv(file) or matches_any(SECRET_PATHS, file)
    return listed and not matches_any(NOT_SECRET, name) or holds_registry_credentials(file)

def names_secret(pattern: str) -> bool:
    """Reports whether a path is secret, or is a pattern that names a secret, such as .env*."""
    return is_secret(pattern) or "*" in pattern and is_secret(pattern.rstrip("*") or "*")

def is_extension(file: str) -> bool:
    return matches_any(["**/.vis/extensions"], file) or any([path.inside(file, directory + "/extensions") for directory in list_data_directories()])

def is_config(file: str) -> bool:
    return matches_any(CONFIG, file) or any([path.inside(file, directory) for directory in list_data_directories()])

def holds_config(directory: str) -> bool:
    """Reports whether removing or replacing a directory would take configuration with it."""
    name = path.base(directory).lower()
    if name == ".git":  # the project's .git contains starhost-id or, in a worktree, refers to its directory
        return path.inside(path.root(directory), path.dir(directory))
    has_extensions = vis.catch(vis.fs.exists, directory + "/.vis/extensions").value  # true for a subproject
    return name in CONFIG_DIRECTORIES or has_extensions or any([path.inside(protected_path, directory) for protected_path in [vis.root, path.root(directory)] + list_data_directories()])

def list_config_files(directory: str) -> list[str]:
    """Returns the existing configuration files and extensions of the project, of the user and of directory."""
    names = [pattern.replace("**/", "") for pattern in CONFIG] + [".vis", ".vis/extensions/**"]
    root = path.root(directory)
    bases = set([root, root + "/*", root + "/*/*", directory, vis.env.get("HOME", directory)])
    patterns = [base + "/{" + ",".join(names) + "}" for base in bases] + [list_data_directories()[0] + "/{*,extensions/**}"]
    return [file for pattern in patterns for file in vis.catch(vis.fs.glob, pattern).value or []]

def expand_pattern(pattern: str) -> list[str]:
    """Returns an absolute path or pattern, and the files that a shell would make of it."""
    if not re.search(r"[*?[]", pattern):
        return [pattern]
    found = vis.catch(vis.fs.glob, re.sub(r"\*+", "*", pattern)).value or []

    # As in shell globbing, a wildcard does not match a leading dot.
    dotted = [name.startswith(".") for name in pattern.split("/")]
    return [pattern] + [file for file in found if [name.startswith(".") for name in file.split("/")] == dotted]
