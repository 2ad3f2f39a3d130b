load("//tools/build:rules.bzl", "module", "proto")

package(default_visibility = [
    "//cli:__pkg__",
    "//dataloader:__subpackages__",
    "//tests:__subpackages__",
    "//trainer:__subpackages__",
])

module(name = "vocabulary")

module(
    name = "tokenizer",
    deps = [
        ":vocabulary",
        "//common:files",
    ],
)

module(
    name = "pieces",
    deps = [
        ":tokenizer",
        "//common:json",
        "//dataloader/text:unicode",
    ],
)

module(
    name = "wordpiece",
    deps = [
        ":pieces",
        "//dataloader/text:scripts",
        "//dataloader/text:unicode",
    ],
)

proto(
    name = "spiece_proto",
    src = "spiece.proto",
)

module(
    name = "export_json",
    deps = [
        ":normalizer",
        ":tokenizer",
        "//common:json",
    ],
)

module(
    name = "unigram",
    deps = [
        ":tokenizer",
        "//dataloader/text:unicode",
    ],
)

module(
    name = "albert_tokenizer",
    deps = [
        ":character_map",
        ":export_json",
        ":pieces",
        ":unigram",
        ":unigram_model",
    ],
)

module(
    name = "load",
    deps = [
        ":albert_tokenizer",
        ":import_json",
        ":wordpiece",
        "//dataloader/text:unicode",
    ],
)

module(
    name = "train_vocabulary",
    deps = [
        ":albert_tokenizer",
        ":sample",
        "//common:staged_folder",
        "@env//:sentencepiece",
    ],
)

module(
    name = "unigram_model",
    deps = [
        ":normalizer",
        ":spiece_proto",
        "//common:status",
    ],
)

module(
    name = "import_json",
    deps = [
        ":tokenizer",
        ":unigram_model",
        "//dataloader/text:json_stream",
        "@env//:json",
    ],
)

module(
    name = "character_map",
    deps = [
        "//common:status",
        "//dataloader/text:unicode",
    ],
)

module(
    name = "sample",
    deps = [
        "//common:random",
        "//dataloader/text:corpus",
        "//dataloader/text:sentences",
    ],
)

module(
    name = "normalizer",
    deps = [
        ":tokenizer",
        "//dataloader/text:unicode",
    ],
)
