load("//tools/build:rules.bzl", "library", "sources")

package(default_visibility = [
    "//cli:__subpackages__",
    "//coordinator:__subpackages__",
    "//tests:__subpackages__",
])

library(
    name = "watchdog",
    srcs = sources(),
    deps = [
        "//cluster/launch",
        "//cluster/slurm",
        "//common",
        "//common/job:job_proto",
        "//coordinator/run",
        "@env//:absl",
    ],
)
