"""A plugin that declares one binary for each platform. Copy this file to .release/."""

PLATFORMS = ["linux", "darwin", "windows"]

def plan_binaries(version: str, plan) -> str:
    for platform in PLATFORMS:
        name = "app-%s-%s" % (version, platform)
        plan.add_artifact(name, ["env", "GOOS=" + platform, "go", "build", "-o", name], timeout = 5 * time.minute)
    return "%d platforms" % len(PLATFORMS)

vis.register_extension(vis.Extension(
    name = "binaries",
    description = "Builds a binary for each platform.",
    implements = {"release.plan": plan_binaries},
))
