load("//tools/build:rules.bzl", "unit_tests")

unit_tests(
    name = "cli",
    size = "small",
    srcs = glob([
        "*.cc",
        "*.h",
    ]),
    deps = [
        "//cli:demo/demo_text",
        "//cli:job/follow",
        "//cli:report/diagnosis",
        "//tests:support",
    ],
)
