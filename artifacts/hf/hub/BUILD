load("//tools/build:rules.bzl", "library", "sources")

package(default_visibility = [
    "//cli:__subpackages__",
    "//tests:__subpackages__",
])

library(
    name = "hub",
    srcs = sources(),
    deps = [
        "//artifacts/hf",
        "//common",
        "@env//:absl",
        "@env//:crypto",
        "@env//:curl",
    ],
)
