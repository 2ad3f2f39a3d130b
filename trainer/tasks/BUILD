load("//tools/build:rules.bzl", "library", "sources")

package(default_visibility = [
    "//tests:__subpackages__",
    "//tools:__subpackages__",
    "//trainer:__subpackages__",
])

library(
    name = "tasks",
    srcs = sources(),
    deps = [
        "//common",
        "//common/job",
        "//dataloader/task",
        "//dataloader/text",
        "//device",
        "//trainer/kernels",
        "//trainer/model",
        "//trainer/objective",
        "@env//:torch",
    ],
)
