load("//tools/build:rules.bzl", "library", "proto", "sources")

package(default_visibility = [
    "//artifacts:__subpackages__",
    "//cli:__subpackages__",
    "//coordinator:__subpackages__",
    "//tests:__subpackages__",
    "//tools:__subpackages__",
    "//trainer:__subpackages__",
])

library(
    name = "checkpoint",
    srcs = sources(),
    deps = [
        ":checkpoint_proto",
        "//artifacts",
        "//common",
        "//common:floats",
        "//common/job",
        "@env//:absl",
    ],
)

proto(
    name = "checkpoint_proto",
    src = "checkpoint.proto",
    deps = ["//common/job:job_proto"],
)
