load("//tools/build:rules.bzl", "library", "proto", "sources")

package(default_visibility = [
    "//cli:__subpackages__",
    "//dataloader:__subpackages__",
    "//tests:__subpackages__",
    "//tools:__subpackages__",
    "//trainer:__subpackages__",
])

library(
    name = "task",
    srcs = sources(),
    deps = [
        ":items_proto",
        "//common",
        "//common/job",
        "//dataloader",
        "//dataloader:dataset_proto",
        "//dataloader/formats",
        "//dataloader/text",
        "//dataloader/tokenizer",
        "@env//:absl",
    ],
)

proto(
    name = "items_proto",
    src = "items.proto",
    deps = ["//dataloader:dataset_proto"],
)
