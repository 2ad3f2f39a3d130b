load("@rules_cc//cc:defs.bzl", "cc_library")
load("//tools/build:rules.bzl", "embedded_files", "module")

package(default_visibility = ["//tests:__subpackages__"])

module(
    name = "command",
    deps = [
        ":version",
        "//common:files",
        "//common:job_values",
        "@env//:cli11",
    ],
)

module(
    name = "shared_flags",
    deps = [
        ":command",
        "//artifacts/hub",
        "//cluster/launch:installation",
        "//dataloader/tokenizer:load",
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
        ":histogram",
        "//artifacts:checkpoint",
        "//common:job_file",
        "//dataloader:example_builder",
        "//dataloader/task:tasks",
    ],
)

module(
    name = "resolve_job",
    deps = [
        ":job_rules",
        ":job_sources",
        "//cluster/launch:installation",
        "//coordinator:resume",
        "//dataloader:dataset",
        "//dataloader/task:tasks",
    ],
)

module(
    name = "run_job",
    deps = [
        ":check_job",
        ":finetune_dir",
        "//coordinator:supervisor",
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
        "completion.cc",
        "dashboard.cc",
        "demo.cc",
        "doctor.cc",
        "eval.cc",
        "export.cc",
        "fill_mask.cc",
        "finetune.cc",
        "inspect.cc",
        "main.cc",
        "plan.cc",
        "prepare.cc",
        "recipe.cc",
        "rollback.cc",
        "save.cc",
        "status.cc",
        "stop.cc",
        "submit.cc",
        "tokenize.cc",
        "train.cc",
        "vocab.cc",
    ],
    visibility = ["//:__pkg__"],
    deps = [
        ":corpus_flags",
        ":demo_blanks",
        ":demo_text",
        ":diagnosis",
        ":estimates",
        ":export_model",
        ":finetune_job",
        ":follow",
        ":handover",
        ":inspection",
        ":job_argument",
        ":plan_text",
        ":run_job",
        ":shared_flags",
        ":submission",
        ":task_flags",
        ":training_command",
        "//configs:recipes",
        "//coordinator:guard",
        "//coordinator:resume",
        "//dataloader/preparation:prepare",
        "//dataloader/tokenizer:train_vocabulary",
    ],
)

module(
    name = "check_job",
    deps = [
        ":resolve_job",
        "//dataloader:example_builder",
    ],
)

module(
    name = "submission",
    deps = [
        ":check_job",
        ":finetune_dir",
        ":follow",
        "//cluster/launch:batch_script",
        "//common:staged_folder",
        "//coordinator:attempt",
        "//coordinator:event_log",
        "//coordinator:orders",
        "//coordinator/dashboard:access",
        "//dataloader/text:parquet",
    ],
)

module(
    name = "follow",
    deps = [
        "//common:console",
        "//coordinator:status_follower",
    ],
)

module(
    name = "estimates",
    deps = [
        "//artifacts:cost_model",
        "//artifacts:gpus",
        "//common:heads",
        "//coordinator:publisher",
        "//dataloader:example_builder",
        "//trainer:requests_proto",
    ],
)

module(
    name = "plan_text",
    deps = [
        "//common:console",
        "//common:json",
    ],
)

module(
    name = "job_rules",
    deps = [
        "//artifacts:student",
        "//common:job_file",
        "//dataloader:dataset",
    ],
)

module(
    name = "job_sources",
    deps = [
        "//artifacts/hub",
        "//coordinator:resume",
        "//dataloader:dataset",
    ],
)

module(
    name = "model_card",
    deps = [
        "//artifacts:stored_model",
        "//artifacts/hub",
        "//common:job_file",
    ],
)

module(
    name = "diagnosis",
    deps = [
        "//cluster/collective:traffic",
        "//common:console",
        "//common:json",
        "//trainer:requests_proto",
    ],
)

module(
    name = "corpus_flags",
    deps = [
        ":reading_flags",
        "//dataloader/text:corpus",
    ],
)

module(
    name = "histogram",
    deps = [
        "//common:console",
        "//common:json",
        "//dataloader:dataset",
    ],
)

module(
    name = "reading_flags",
    deps = [
        ":command",
        "//dataloader/text:read_options",
    ],
)

module(
    name = "task_flags",
    deps = [
        ":reading_flags",
        "//dataloader/task:reader",
    ],
)

module(
    name = "training_command",
    deps = [
        ":command",
        "//common:job_file",
    ],
)

module(
    name = "export_model",
    deps = [
        ":model_card",
        "//common:staged_folder",
        "//dataloader/tokenizer:load",
    ],
)

module(
    name = "finetune_job",
    deps = [
        "//common:job_file",
        "//common:ranges",
        "//dataloader/task:settings",
    ],
)

module(
    name = "finetune_dir",
    deps = [
        ":export_model",
        ":handover",
        "//artifacts:hf_config",
        "//cluster/launch:batch_script",
        "//cluster/launch:pulse",
        "//cluster/launch:signals",
        "//coordinator:run_status",
        "//dataloader/task:labelled_data",
    ],
)

module(
    name = "job_argument",
    deps = [
        "//common:job_file",
        "//common:job_values",
        "//configs:recipes",
    ],
)

module(
    name = "version",
    deps = [
        ":library_versions",
        "//cluster/launch:installation",
    ],
)

embedded_files(
    name = "library_versions",
    srcs = ["@env//:versions.txt"],
    function = "LibraryVersions",
)
