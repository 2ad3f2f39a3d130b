load("@rules_cc//cc:defs.bzl", "cc_test")

cc_test(
    name = "cli",
    size = "small",
    srcs = glob([
        "*.cc",
        "*.h",
    ]),
    deps = [
        "//cli:demo_text",
        "//cli:diagnosis",
        "//tests:support",
    ],
)
