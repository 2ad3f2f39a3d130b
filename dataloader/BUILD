load("//tools/build:rules.bzl", "module", "proto")

package(default_visibility = [
    "//cli:__pkg__",
    "//dataloader:__subpackages__",
    "//tests:__subpackages__",
    "//trainer:__subpackages__",
])

# The coordinator decides the order of examples, and never reads one.
proto(
    name = "dataset_proto",
    src = "dataset.proto",
    visibility = ["//visibility:public"],
)

module(
    name = "order",
    hdrs = ["recipe.h"],
    visibility = ["//visibility:public"],
    deps = [
        ":dataset_proto",
        "//common:phases",
        "//common:random",
        "//common:ranges",
    ],
)

module(
    name = "shard",
    deps = [
        ":dataset_proto",
        ":label",
        ":verified_file",
        "//common:files",
        "//common:ranges",
        "//dataloader/tokenizer:vocabulary",
    ],
)

module(
    name = "dataset",
    deps = [
        ":shard",
        "//common:console",
        "//common:job_proto",
        "//common:manifest_io",
        "//common:stopwatch",
        "//dataloader/tokenizer:load",
    ],
)

module(
    name = "window",
    deps = [
        ":order",
        ":shard",
    ],
)

module(
    name = "masking",
    deps = [
        ":order",
        "//dataloader/tokenizer:vocabulary",
    ],
)

module(
    name = "example",
    deps = [
        ":label",
        ":masking",
    ],
)

module(
    name = "example_builder",
    deps = [
        ":dataset",
        ":example",
        ":window",
    ],
)

module(
    name = "batch",
    deps = [":example"],
)

module(
    name = "prefetcher",
    deps = [
        "//common:ranges",
        "//common:status",
    ],
)

module(name = "label")

module(
    name = "verified_file",
    deps = [
        "//common:files",
        "//common:ranges",
        "@env//:xxhash",
    ],
)

module(
    name = "shared_text",
    deps = [
        ":dataset",
        "//common:random",
    ],
)
