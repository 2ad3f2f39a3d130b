load("//tools/build:rules.bzl", "sources", "unit_tests")

unit_tests(
    name = "common",
    size = "small",
    srcs = sources(),
    deps = [
        "//common",
        "//tests:support",
        "@env//:absl",
        "@env//:gtest",
    ],
)
