# Computes a hash of the project's files. The hash depends only on paths and contents,
# so git add and git commit do not change it.

TIMEOUT = 8  # timeout of each command, in seconds

# GENERATED_DIRECTORIES are skipped outside a git repository, where .gitignore does not apply.
GENERATED_DIRECTORIES = [".git", ".venv", ".pytest_cache", "__pycache__", "node_modules", "target"]

def get_output(command, directory, stdin = ""):
    """Returns the command's complete standard output, or fails."""
    run = vis.shell(command, cwd = directory, stdin = stdin, timeout = TIMEOUT, check = True)
    if run.truncated:
        fail("the output of %r is truncated" % command)
    return run.stdout

def list_git_files(directory, *options):
    return get_output(["git", "ls-files", "-z"] + list(options), directory).split("\0")[:-1]

def hash_git_files(directory):
    """Returns a dict from path to hash, for the files in directory that git does not ignore."""
    hashes, submodules = {}, []
    for entry in list_git_files(directory, "--stage"):
        metadata, _, name = entry.partition("\t")
        mode, hashes[name], _ = metadata.split()
        if mode == "160000":
            submodules.append(name)

    # The index has the hash of each unmodified file, so only the other files are read.
    changed_files = []
    for name in set(submodules + list_git_files(directory, "--modified", "--others", "--exclude-standard")):
        hashes.pop(name, None)
        file = path.join(directory, name)
        status = vis.catch(vis.fs.stat, file).value
        if status and status.is_file:
            changed_files.append(name)
        elif status and (name in submodules or name.endswith("/")) and vis.fs.exists(file + "/.git"):
            hashes[name.rstrip("/")] = str(sorted(hash_git_files(file).items()))
    if changed_files:
        paths = "".join([path.join(directory, name) + "\n" for name in changed_files])
        hashes.update(zip(changed_files, get_output(["git", "hash-object", "--stdin-paths"], directory, paths).split()))
    return hashes

def list_checksums():
    # check-ignore exits with 1 in a git work tree that does not ignore the project, and with 128 outside one.
    if vis.shell("git check-ignore -q .", timeout = TIMEOUT).exit == 1:
        return sorted(hash_git_files(vis.root).items())
    excluded = " -o ".join(["-name " + name for name in GENERATED_DIRECTORIES])
    return sorted(get_output(r"find . \( %s \) -prune -o -type f -exec cksum {} +" % excluded, vis.root).splitlines())

def compute_fingerprint() -> str | None:
    """Returns the hash of the project's files, or None if they cannot all be read."""
    checksums = vis.catch(list_checksums)
    return hashlib.sha256(str(checksums.value)).hexdigest() if checksums.ok else None
