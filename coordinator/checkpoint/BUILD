load("//tools/build:rules.bzl", "library", "sources")

package(default_visibility = [
    "//cli:__subpackages__",
    "//coordinator:__subpackages__",
    "//tests:__subpackages__",
])

library(
    name = "checkpoint",
    srcs = sources(),
    deps = [
        "//artifacts/checkpoint",
        "//common",
        "//common/job",
        "//common/job:job_proto",
        "//coordinator/rpc:protocol_proto",
        "//coordinator/run",
        "@env//:absl",
    ],
)
