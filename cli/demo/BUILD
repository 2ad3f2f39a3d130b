load("//tools/build:rules.bzl", "library", "sources")

package(default_visibility = [
    "//cli:__subpackages__",
    "//tests:__subpackages__",
])

library(
    name = "demo",
    srcs = sources(),
    deps = [
        "//common",
        "//dataloader",
        "//dataloader/formats",
        "//trainer:requests_proto",
        "@env//:absl",
    ],
)
