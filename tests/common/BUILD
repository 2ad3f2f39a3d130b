load("@rules_cc//cc:defs.bzl", "cc_test")

cc_test(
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
        "//common:random",
        "//common:staged_folder",
        "//tests:support",
    ],
)
