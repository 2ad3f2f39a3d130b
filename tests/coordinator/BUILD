load("//tools/build:rules.bzl", "unit_tests")

unit_tests(
    name = "coordinator",
    size = "small",
    srcs = glob([
        "*.cc",
        "*.h",
    ]),
    deps = [
        "//artifacts:checkpoint",
        "//common:random",
        "//coordinator:attempt",
        "//coordinator:balancer",
        "//coordinator:event_log",
        "//coordinator:health",
        "//coordinator:metrics_log",
        "//coordinator:protocol",
        "//coordinator:publisher",
        "//coordinator:recovery",
        "//coordinator:resume",
        "//coordinator:retention",
        "//coordinator:rollback",
        "//coordinator:run_status",
        "//coordinator:service",
        "//coordinator:status_board",
        "//coordinator/dashboard:run_view",
        "//coordinator/dashboard:warnings",
        "//dataloader:order",
        "//tests:support",
        "//trainer:divergence",
        "//trainer:link",
    ],
)
