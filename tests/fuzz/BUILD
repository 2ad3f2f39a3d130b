load("@rules_cc//cc:defs.bzl", "cc_binary")
load("//tools/build:rules.bzl", "library")

_TARGETS = {
    "job": [
        "//common/job",
        "@env//:absl",
    ],
    "manifest": [
        "//artifacts/checkpoint",
        "//dataloader",
        "@env//:absl",
    ],
    "pickle": [
        "//artifacts/hf",
        "@env//:absl",
    ],
    "safetensors": [
        "//artifacts/checkpoint",
        "@env//:absl",
    ],
    "shard": [
        "//dataloader",
        "@env//:absl",
    ],
    "text": [
        "//dataloader/formats",
        "//dataloader/task",
        "//dataloader/text",
        "@env//:absl",
    ],
}

# Every build compiles these. Only tools/fuzz can link them.
[library(
    name = name + "_target",
    srcs = [
        name + ".cc",
        "input_file.h",
    ],
    deps = deps + ["//common"],
    alwayslink = True,
) for name, deps in _TARGETS.items()]

[cc_binary(
    name = name,
    linkopts = ["-fsanitize=fuzzer"],
    tags = ["manual"],
    deps = [name + "_target"],
) for name in _TARGETS]
