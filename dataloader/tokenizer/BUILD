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
    ],
)

module(
    name = "wordpiece",
    deps = [
        ":pieces",
        "//dataloader/text:unicode",
    ],
)

proto(
    name = "spiece_proto",
    src = "spiece.proto",
)

module(
    name = "tokenizer_json",
    deps = [
        ":tokenizer",
        "//common:json",
    ],
)

module(
    name = "unigram",
    deps = [
        ":vocabulary",
        "//dataloader/text:unicode",
    ],
)

module(
    name = "albert_tokenizer",
    deps = [
        ":pieces",
        ":tokenizer_json",
        ":unigram",
        ":unigram_model",
        "//dataloader/text:unicode",
        "@env//:sentencepiece",
    ],
)

module(
    name = "load",
    deps = [
        ":albert_tokenizer",
        ":import_json",
        ":wordpiece",
    ],
)

module(
    name = "train_vocabulary",
    deps = [
        ":albert_tokenizer",
        "//common:random",
        "//common:staged_folder",
        "//common:stopwatch",
        "//dataloader/text:corpus",
        "//dataloader/text:sentences",
    ],
)

module(
    name = "unigram_model",
    deps = [
        ":spiece_proto",
        "//common:status",
    ],
)

module(
    name = "import_json",
    deps = [
        ":tokenizer",
        ":unigram_model",
        "@env//:json",
    ],
)
