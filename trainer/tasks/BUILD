load("//tools/build:rules.bzl", "module")

package(default_visibility = [
    "//tests:__subpackages__",
    "//trainer:__subpackages__",
])

module(
    name = "metrics",
    deps = ["//dataloader/text:unicode"],
)

module(
    name = "answers",
    deps = ["//dataloader/task:encoder"],
)

module(
    name = "scorecard",
    deps = [
        ":answers",
        ":metrics",
        "//common:json",
    ],
)

module(
    name = "score",
    deps = [
        ":candidates",
        ":scorecard",
        "//dataloader/task:items",
        "//dataloader/task:overlap",
        "//dataloader/task:predictions_file",
        "//dataloader/task:settings",
        "//dataloader/tokenizer:load",
        "//trainer:eval_table",
        "//trainer:requests_proto",
        "//trainer:step_input",
        "//trainer:weights",
        "//trainer/objective:fine_tuning",
    ],
)

module(
    name = "candidates",
    deps = [
        "//dataloader/task:encoder",
        "//dataloader/task:settings",
        "//dataloader/tokenizer:load",
        "//trainer:common_length",
        "//trainer:requests_proto",
    ],
)
