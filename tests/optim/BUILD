load("@rules_cc//cc:defs.bzl", "cc_test")

cc_test(
    name = "optim",
    size = "small",
    srcs = glob([
        "*.cc",
        "*.h",
    ]),
    deps = [
        "//common:random",
        "//optim:exact_sum",
        "//optim:optimizer",
        "//optim:schedule",
        "//tests:support",
    ],
)
