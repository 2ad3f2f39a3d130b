load("//tools/build:rules.bzl", "unit_tests")

unit_tests(
    name = "common",
    size = "small",
    srcs = glob([
        "*.cc",
        "*.h",
    ]),
    deps = [
        "//common:json",
        "//common:ledger",
        "//common:manifest_io",
        "//common:out_of_memory",
        "//common:random",
        "//common:staged_folder",
        "//tests:support",
    ],
)
