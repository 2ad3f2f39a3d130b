load("//tools/build:rules.bzl", "library")

package(default_visibility = ["//tests:__subpackages__"])

library(
    name = "support",
    testonly = True,
    srcs = ["support.h"],
    deps = [
        "//common",
        "//common/job",
        "@env//:absl",
        "@env//:gtest",
    ],
)
