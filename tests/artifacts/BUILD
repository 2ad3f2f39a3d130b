load("//tools/build:rules.bzl", "sources", "unit_tests")

unit_tests(
    name = "artifacts",
    size = "small",
    srcs = sources(),
    deps = [
        "//artifacts",
        "//artifacts/checkpoint",
        "//artifacts/families",
        "//artifacts/hf",
        "//artifacts/loading",
        "//common/job",
        "//dataloader/task",
        "//tests:support",
        "@env//:gtest",
    ],
)
