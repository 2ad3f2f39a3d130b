load("//tools/build:rules.bzl", "module", "proto")

package(default_visibility = [
    "//cli:__pkg__",
    "//tests:__subpackages__",
])

proto(
    name = "progress_proto",
    src = "progress.proto",
    deps = [
        "//dataloader:dataset_proto",
        "//dataloader/text:summary_proto",
    ],
)

module(
    name = "options",
    deps = ["//dataloader/text:corpus"],
)

module(
    name = "unknowns",
    deps = [
        "//common:console",
        "//dataloader:dataset_proto",
        "//dataloader/text:scripts",
    ],
)

module(
    name = "parallel_encoder",
    deps = [
        ":blocks",
        ":unknowns",
        "//dataloader/text:documents",
        "//dataloader/text:sentences",
        "//dataloader/tokenizer",
    ],
)

module(
    name = "duplicates",
    deps = [
        "//dataloader/text:documents",
        "@env//:xxhash",
    ],
)

module(
    name = "split_writer",
    deps = [
        ":progress_proto",
        "//dataloader:shard",
    ],
)

module(
    name = "plan",
    deps = [
        ":options",
        "//dataloader/tokenizer",
    ],
)

module(
    name = "staging",
    deps = [
        ":progress_proto",
        "//common:staged_folder",
        "//dataloader:verified_file",
    ],
)

module(
    name = "part",
    deps = [
        ":duplicates",
        ":parallel_encoder",
        ":plan",
        ":split_writer",
        ":splitter",
        ":staging",
    ],
)

module(
    name = "prepare",
    deps = [
        ":part",
        ":small_corpus",
        ":totals",
        "//dataloader:dataset",
    ],
)

module(
    name = "blocks",
    deps = [
        ":progress_proto",
        "//common:random",
        "//dataloader/text:documents",
        "//dataloader/text:sentences",
        "//dataloader/tokenizer:vocabulary",
    ],
)

module(
    name = "small_corpus",
    deps = [
        ":options",
        ":split_writer",
    ],
)

module(
    name = "splitter",
    deps = [
        ":blocks",
        ":plan",
        ":split_writer",
    ],
)

module(
    name = "totals",
    deps = [
        ":plan",
        ":progress_proto",
        ":unknowns",
        "//dataloader:dataset",
    ],
)
