# Temporary directories whose contents may be removed, in addition to $TMPDIR.
SCRATCH = ["/tmp", "/var/tmp"]

def get_real_paths(paths):
    return [vis.fs.real_path(p) for p in paths if p]

def list_scratch_directories():
    excluded = get_real_paths(["/", vis.env.get("HOME")])
    return [directory for directory in get_real_paths(SCRATCH + [vis.env.get("TMPDIR")]) if directory not in excluded]

def list_kept_directories():
    """Returns the directories that must survive even if they are in a scratch directory."""
    listing = vis.shell("git worktree list --porcelain").stdout
    worktrees = re.findall(r"(?m)^worktree (.+)$", listing)
    return get_real_paths([vis.root, vis.env.get("HOME"), vis.env.get("STARHOST_HOME")] + worktrees) + list_scratch_directories()

def is_scratch(target: str) -> bool:
    """Reports whether target, a real path or a pattern, only covers temporary files.

    With the project at /tmp/a/project, /tmp/b is temporary. /tmp, /tmp/* and everything in /tmp/a are not.
    """
    parents = [directory for directory in list_scratch_directories() if path.inside(path.dir(target), directory)]
    if not parents:
        return False
    parent = max(parents, key = len)
    name = path.rel(target, parent).split("/")[0]
    if not name.strip(".*?"):
        return False
    entries = [parent + "/" + name] + (vis.catch(vis.fs.glob, parent + "/" + re.sub(r"\*+", "*", name)).value or [])
    return not any([path.inside(kept, entry) for kept in list_kept_directories() for entry in entries])
