load("//tools/build:rules.bzl", "library", "sources")

library(
    name = "prediction",
    srcs = sources(),
    visibility = ["//cli:__pkg__"],
    deps = [
        "//artifacts",
        "//artifacts/families",
        "//artifacts/hf/hub",
        "//artifacts/loading",
        "//cli/job",
        "//cluster/launch",
        "//common",
        "//common/job",
        "//dataloader",
        "//dataloader/formats",
        "//dataloader/prediction",
        "//dataloader/task",
        "//dataloader/text",
        "//dataloader/tokenizer",
        "//trainer:requests_proto",
        "@env//:absl",
    ],
)
