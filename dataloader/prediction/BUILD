load("//tools/build:rules.bzl", "library", "proto", "sources")

package(default_visibility = [
    "//cli:__subpackages__",
    "//tests:__subpackages__",
    "//trainer:__subpackages__",
])

library(
    name = "prediction",
    srcs = sources(),
    deps = [
        ":answers_proto",
        "//common",
        "//dataloader/formats",
        "//dataloader/task",
        "//dataloader/task:items_proto",
        "//dataloader/text",
        "@env//:absl",
    ],
)

proto(
    name = "answers_proto",
    src = "answers.proto",
)
