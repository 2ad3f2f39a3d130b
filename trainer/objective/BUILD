load("//tools/build:rules.bzl", "library", "sources")

package(default_visibility = [
    "//tests:__subpackages__",
    "//tools:__subpackages__",
    "//trainer:__subpackages__",
])

library(
    name = "objective",
    srcs = sources(),
    deps = [
        "//common",
        "//dataloader",
        "//trainer/kernels",
        "//trainer/model",
        "@env//:torch",
    ],
)
