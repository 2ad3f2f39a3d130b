load("//tools/build:rules.bzl", "library", "sources")

package(default_visibility = [
    "//artifacts:__subpackages__",
    "//cli:__subpackages__",
    "//coordinator:__subpackages__",
    "//tests:__subpackages__",
    "//tools:__subpackages__",
    "//trainer:__subpackages__",
])

library(
    name = "artifacts",
    srcs = sources(),
    deps = [
        "//artifacts/families",
        "//common",
        "//common:floats",
        "//common/job",
        "//common/job:job_proto",
        "@env//:absl",
    ],
)
