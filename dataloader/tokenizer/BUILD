load("//tools/build:rules.bzl", "library", "proto", "sources")

package(default_visibility = [
    "//cli:__subpackages__",
    "//dataloader:__subpackages__",
    "//tests:__subpackages__",
    "//tools:__subpackages__",
    "//trainer:__subpackages__",
])

library(
    name = "tokenizer",
    srcs = sources(),
    deps = [
        ":spiece_proto",
        "//common",
        "//common:floats",
        "//dataloader/formats",
        "//dataloader/text",
        "@env//:absl",
        "@env//:json",
        "@env//:sentencepiece",
    ],
)

proto(
    name = "spiece_proto",
    src = "spiece.proto",
)
