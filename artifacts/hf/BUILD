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
    name = "hf",
    srcs = sources(),
    deps = [
        "//artifacts",
        "//artifacts/checkpoint",
        "//artifacts/families",
        "//common",
        "//common/job",
        "//common/job:job_proto",
        "@env//:absl",
        "@env//:zip",
    ],
)
