load("//tools/build:rules.bzl", "sources", "unit_tests")

unit_tests(
    name = "coordinator",
    size = "small",
    srcs = sources(),
    deps = [
        "//artifacts/checkpoint",
        "//artifacts/hf/hub",
        "//common",
        "//coordinator/checkpoint",
        "//coordinator/dashboard",
        "//coordinator/dashboard:http_server",
        "//coordinator/health",
        "//coordinator/reporting",
        "//coordinator/resume",
        "//coordinator/rpc",
        "//coordinator/rpc:protocol_proto",
        "//coordinator/run",
        "//dataloader:order",
        "//tests:support",
        "//trainer",
        "@env//:absl",
        "@env//:grpc",
        "@env//:gtest",
    ],
)
