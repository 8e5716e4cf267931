"""General-purpose checks. Copy this file to .release/."""

def check_version_increases(call):
    version, previous = call.args["version"], call.args["previous"]
    if semver.compare(version, previous) <= 0:
        return vis.block("%s is not after %s." % (version, previous))

def check_release_notes(call):
    entry = vis.catch(vis.call, "changelog.entry", call.args["version"])
    if not entry.ok:
        return vis.block(entry.error.message + ".", hint = entry.error.hint)
    if not entry.value.changes:
        return vis.block("The section at CHANGELOG.md:%d lists no changes." % entry.value.line)

def check_clean_work_tree(call):
    if vis.shell(["git", "status", "--porcelain", "--untracked-files=no"], check = True).stdout:
        return vis.block("There are uncommitted changes.")

vis.register_extension(vis.Extension(
    name = "basics",
    description = "A release needs a higher version, release notes and a clean work tree.",
    op_hooks = [vis.Guard(["release"], check) for check in [check_version_increases, check_release_notes, check_clean_work_tree]],
))
