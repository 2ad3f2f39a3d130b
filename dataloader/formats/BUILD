load("//tools/build:rules.bzl", "library", "proto", "sources")

package(default_visibility = [
    "//cli:__subpackages__",
    "//dataloader:__subpackages__",
    "//tests:__subpackages__",
    "//tools:__subpackages__",
    "//trainer:__subpackages__",
])

library(
    name = "formats",
    srcs = sources(),
    deps = [
        ":summary_proto",
        "//common",
        "//dataloader/io",
        "//dataloader/text",
        "@env//:absl",
        "@env//:simdjson",
    ],
)

proto(
    name = "summary_proto",
    src = "summary.proto",
)
