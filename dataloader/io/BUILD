load("//tools/build:rules.bzl", "library", "sources")

package(default_visibility = [
    "//cli:__subpackages__",
    "//dataloader:__subpackages__",
    "//tests:__subpackages__",
    "//tools:__subpackages__",
    "//trainer:__subpackages__",
])

library(
    name = "io",
    srcs = sources(),
    deps = [
        "//common",
        "//dataloader/text",
        "@env//:absl",
        "@env//:codecs",
        "@env//:iconv",
        "@env//:simdutf",
    ],
)
