load("//tools/build:rules.bzl", "sources", "unit_tests")

unit_tests(
    name = "device",
    size = "small",
    srcs = sources(),
    deps = [
        "//device",
        "//tests:support",
        "@env//:gtest",
    ],
)
