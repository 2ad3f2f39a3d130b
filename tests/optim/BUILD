load("//tools/build:rules.bzl", "sources", "unit_tests")

unit_tests(
    name = "optim",
    size = "small",
    srcs = sources(),
    deps = [
        "//common",
        "//optim",
        "//tests:support",
        "@env//:gtest",
        "@env//:torch",
    ],
)
