load("@rules_cc//cc:defs.bzl", "cc_test")

cc_test(
    name = "coordinator",
    size = "small",
    srcs = glob([
        "*.cc",
        "*.h",
    ]),
    deps = [
        "//coordinator:balancer",
        "//coordinator:health",
        "//coordinator:metrics_log",
        "//coordinator:publisher",
        "//coordinator:resume",
        "//coordinator:service",
        "//coordinator/dashboard:warnings",
        "//tests:support",
        "//trainer:divergence",
        "//trainer:link",
    ],
)
