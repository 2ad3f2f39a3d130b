load("//tools/build:rules.bzl", "sources", "unit_tests")

unit_tests(
    name = "cli",
    size = "small",
    srcs = sources(),
    deps = [
        "//cli/job",
        "//cli/report",
        "//tests:support",
        "@env//:gtest",
    ],
)
