load("//tools/build:rules.bzl", "sources", "unit_tests")

unit_tests(
    name = "dataloader",
    size = "small",
    srcs = sources(),
    deps = [
        "//common",
        "//dataloader",
        "//dataloader/formats",
        "//dataloader/preparation",
        "//dataloader/task",
        "//dataloader/text",
        "//dataloader/tokenizer",
        "//tests:support",
        "@env//:absl",
        "@env//:codecs",
        "@env//:gtest",
    ],
)
