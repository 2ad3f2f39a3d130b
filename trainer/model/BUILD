load("//tools/build:rules.bzl", "library", "sources")

package(default_visibility = [
    "//tests:__subpackages__",
    "//tools:__subpackages__",
    "//trainer:__subpackages__",
])

library(
    name = "model",
    srcs = sources(),
    deps = [
        "//artifacts",
        "//artifacts/families",
        "//common",
        "//common:floats",
        "//common/job:job_proto",
        "//dataloader",
        "//device",
        "//trainer/kernels",
        "@env//:torch",
    ],
)
