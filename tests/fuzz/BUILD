load("@rules_cc//cc:defs.bzl", "cc_binary", "cc_library")

_TARGETS = {
    "job": ["//common:job_file"],
    "manifest": [
        "//artifacts:checkpoint",
        "//dataloader:example_builder",
    ],
    "pickle": [
        "//artifacts:torch_file",
        "//common:tensor_spec",
    ],
    "safetensors": ["//artifacts:safetensors"],
    "shard": ["//dataloader:window"],
    "text": [
        "//dataloader/task:reader",
        "//dataloader/text:corpus",
        "//dataloader/text:sentences",
    ],
}

# Every build compiles these. Only tools/fuzz can link them.
[cc_library(
    name = name + "_target",
    srcs = [
        name + ".cc",
        "input_file.h",
    ],
    deps = deps + ["//common:files"],
    alwayslink = True,
) for name, deps in _TARGETS.items()]

[cc_binary(
    name = name,
    linkopts = ["-fsanitize=fuzzer"],
    tags = ["manual"],
    deps = [name + "_target"],
) for name in _TARGETS]
