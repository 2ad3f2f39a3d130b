load("//tools/build:rules.bzl", "library", "proto", "sources")

package(default_visibility = [
    "//cli:__subpackages__",
    "//dataloader:__subpackages__",
    "//tests:__subpackages__",
    "//tools:__subpackages__",
    "//trainer:__subpackages__",
])

library(
    name = "preparation",
    srcs = sources(),
    deps = [
        ":progress_proto",
        "//common",
        "//dataloader",
        "//dataloader:dataset_proto",
        "//dataloader/formats",
        "//dataloader/text",
        "//dataloader/tokenizer",
        "@env//:absl",
        "@env//:xxhash",
    ],
)

proto(
    name = "progress_proto",
    src = "progress.proto",
    deps = [
        "//dataloader:dataset_proto",
        "//dataloader/formats:summary_proto",
    ],
)
