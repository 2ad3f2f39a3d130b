load("//tools/build:rules.bzl", "module")

package(default_visibility = [
    "//tests:__subpackages__",
    "//trainer:__subpackages__",
])

module(
    name = "objective",
    deps = [
        "//dataloader:batch",
        "@env//:torch",
    ],
)

module(
    name = "pretraining",
    deps = [
        ":objective",
        "//trainer/model:encoder",
        "//trainer/model:heads",
    ],
)
