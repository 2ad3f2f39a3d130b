load("//tools/build:rules.bzl", "module", "proto")

package(default_visibility = [
    "//cli:__pkg__",
    "//dataloader:__subpackages__",
    "//tests:__subpackages__",
    "//trainer:__subpackages__",
])

proto(
    name = "items_proto",
    src = "items.proto",
    deps = ["//dataloader:dataset_proto"],
)

module(
    name = "tasks",
    deps = [
        "//common:heads",
        "//common:job_values",
        "//dataloader:dataset_proto",
    ],
)

module(
    name = "settings",
    deps = [":tasks"],
)

module(
    name = "fields",
    deps = [
        "//common:json",
        "//dataloader/text:text_field",
    ],
)

module(
    name = "columns",
    deps = [
        ":fields",
        ":tasks",
        "//dataloader/text:rows",
    ],
)

module(
    name = "layouts",
    deps = [
        ":columns",
        ":items_proto",
    ],
)

module(
    name = "items",
    deps = [
        ":items_proto",
        "//common:manifest_io",
        "//common:random",
    ],
)

module(
    name = "reader",
    deps = [
        ":items",
        ":labelled_files",
        ":layouts",
        ":spare_columns",
        "//common:console",
        "//dataloader/text:corpus",
        "//dataloader/text:records",
    ],
)

module(
    name = "labels",
    deps = [
        ":items_proto",
        ":label_index",
        ":tasks",
        "//dataloader/text:text_field",
    ],
)

module(
    name = "token_spans",
    deps = [
        "//common:ranges",
        "//dataloader/text:line_reader",
        "//dataloader/tokenizer",
    ],
)

module(
    name = "encoder",
    deps = [
        ":labels",
        ":token_spans",
        "//dataloader:example",
    ],
)

module(
    name = "labelled_data",
    deps = [
        ":encoder",
        ":items",
        "//dataloader:dataset",
    ],
)

module(
    name = "label_index",
    deps = [
        ":survey",
        ":tasks",
        "//dataloader/text:text_field",
    ],
)

module(
    name = "labelled_files",
    deps = ["//dataloader/text:corpus"],
)

module(
    name = "overlap",
    deps = [
        ":encoder",
        "//dataloader:dataset",
    ],
)

module(
    name = "predictions_file",
    deps = [":fields"],
)

module(
    name = "spare_columns",
    deps = [":columns"],
)

module(
    name = "survey",
    deps = [
        ":items",
        "//dataloader/text:unicode",
    ],
)
