load("@rules_cc//cc:defs.bzl", "cc_library")
load("//tools/build:rules.bzl", "module")

package(default_visibility = ["//tests:__subpackages__"])

module(
    name = "command",
    deps = [
        "//common:files",
        "//common:job_values",
        "@env//:cli11",
    ],
)

module(
    name = "shared_flags",
    deps = [
        ":command",
        "//cluster/launch:installation",
        "//dataloader/text:corpus",
    ],
)

module(
    name = "handover",
    deps = [
        "//cluster/launch:installation",
        "//cluster/launch:process",
        "//trainer:requests_proto",
    ],
)

module(
    name = "inspection",
    deps = [
        "//artifacts:checkpoint",
        "//common:job_file",
        "//dataloader:example_builder",
    ],
)

module(
    name = "resolve_job",
    deps = [
        "//artifacts:stored_model",
        "//common:job_file",
        "//dataloader:dataset",
    ],
)

module(
    name = "run_job",
    deps = [
        ":resolve_job",
        "//coordinator:supervisor",
        "//dataloader:example_builder",
    ],
)

module(
    name = "demo_text",
    deps = ["//dataloader/text:corpus"],
)

module(
    name = "demo_blanks",
    deps = [
        "//common:random",
        "//dataloader:dataset",
        "//trainer:requests_proto",
    ],
)

cc_library(
    name = "main",
    srcs = [
        "commands.h",
        "demo.cc",
        "eval.cc",
        "export.cc",
        "export.h",
        "fill_mask.cc",
        "inspect.cc",
        "main.cc",
        "prepare.cc",
        "tokenize.cc",
        "train.cc",
        "vocab.cc",
    ],
    visibility = ["//:__pkg__"],
    deps = [
        ":demo_blanks",
        ":demo_text",
        ":handover",
        ":inspection",
        ":run_job",
        ":shared_flags",
        "//configs:demo_yaml",
        "//dataloader:prepare",
        "//dataloader/tokenizer:train_vocabulary",
    ],
)
