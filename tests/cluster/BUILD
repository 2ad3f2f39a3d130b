load("@rules_cc//cc:defs.bzl", "cc_test")

cc_test(
    name = "cluster",
    size = "small",
    srcs = ["launch_test.cc"],
    deps = [
        "//cluster/launch:batch_script",
        "//cluster/launch:launcher",
        "//tests:support",
    ],
)
