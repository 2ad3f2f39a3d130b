load("//tools/build:rules.bzl", "library", "sources")

package(default_visibility = [
    "//cli:__subpackages__",
    "//coordinator:__subpackages__",
    "//tests:__subpackages__",
])

library(
    name = "health",
    srcs = sources(),
    deps = [
        "//artifacts",
        "//cluster/launch",
        "//cluster/slurm",
        "//common",
        "//common:floats",
        "//common/job:job_proto",
        "//coordinator/resume",
        "//coordinator/rpc",
        "//coordinator/rpc:protocol_proto",
        "//coordinator/run",
        "//coordinator/run:records_proto",
        "@env//:absl",
    ],
)
