load("//tools/build:rules.bzl", "unit_tests")

unit_tests(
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
        "//optim/grid:emulator",
        "//tests:support",
    ],
)
