load("//tools/build:rules.bzl", "library", "sources")

package(default_visibility = [
    "//cli:__subpackages__",
    "//coordinator:__subpackages__",
    "//tests:__subpackages__",
])

library(
    name = "coordinator",
    srcs = sources(),
    deps = [
        "//cluster/launch",
        "//cluster/launch:installation",
        "//cluster/slurm",
        "//common",
        "//common/job",
        "//coordinator/checkpoint",
        "//coordinator/dashboard",
        "//coordinator/health",
        "//coordinator/reporting",
        "//coordinator/resume",
        "//coordinator/rpc",
        "//coordinator/run",
        "@env//:absl",
    ],
)
