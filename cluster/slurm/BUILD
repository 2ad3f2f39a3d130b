load("//tools/build:rules.bzl", "library", "sources")

package(default_visibility = [
    "//cli:__subpackages__",
    "//cluster:__subpackages__",
    "//coordinator:__subpackages__",
    "//tests:__subpackages__",
    "//tools:__subpackages__",
    "//trainer:__subpackages__",
])

library(
    name = "slurm",
    srcs = sources(),
    deps = [
        "//common",
        "@env//:absl",
    ],
)
