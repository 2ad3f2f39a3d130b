load("//tools/build:rules.bzl", "module")

module(
    name = "support",
    testonly = True,
    visibility = ["//tests:__subpackages__"],
    deps = [
        "//common:job_file",
        "@env//:gtest",
    ],
)
