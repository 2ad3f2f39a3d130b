load("//tools/build:rules.bzl", "library", "sources")

package(default_visibility = [
    "//cli:__subpackages__",
    "//dataloader:__subpackages__",
    "//tests:__subpackages__",
    "//tools:__subpackages__",
    "//trainer:__subpackages__",
])

library(
    name = "text",
    srcs = sources(),
    deps = [
        "@env//:absl",
        "@env//:simdutf",
        "@env//:utf8proc",
    ],
)
