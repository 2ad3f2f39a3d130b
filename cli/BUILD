load("//tools/build:rules.bzl", "embedded_files", "library", "module")

package(default_visibility = ["//tests:__subpackages__"])

library(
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
        ":demo/demo_blanks",
        ":demo/demo_text",
        ":flags/corpus_flags",
        ":flags/job_argument",
        ":flags/shared_flags",
        ":flags/task_flags",
        ":job/export_model",
        ":job/finetune_job",
        ":job/finetune_models",
        ":job/follow",
        ":job/handover",
        ":job/run_job",
        ":job/submission",
        ":report/diagnosis",
        ":report/estimates",
        ":report/inspection",
        ":report/inspection_text",
        ":report/plan_text",
        ":training_command",
        "//common:out_of_memory",
        "//configs:recipes",
        "//coordinator:guard",
        "//coordinator:resume",
        "//dataloader/preparation:prepare",
        "//dataloader/tokenizer:train_vocabulary",
    ],
)

module(
    name = "command",
    deps = [
        ":version",
        "//common:files",
        "//common:job_values",
        "@env//:cli11",
    ],
)

embedded_files(
    name = "library_versions",
    srcs = ["@env//:versions.txt"],
    function = "LibraryVersions",
)

module(
    name = "training_command",
    deps = [
        ":command",
        "//common:job_file",
    ],
)

module(
    name = "version",
    deps = [
        ":library_versions",
        "//cluster/launch:installation",
        "@env//:absl",
    ],
)

module(
    name = "demo/demo_blanks",
    deps = [
        "//common:random",
        "//dataloader:dataset",
        "//trainer:requests_proto",
    ],
)

module(
    name = "demo/demo_text",
    deps = ["//dataloader/text:corpus"],
)

module(
    name = "flags/corpus_flags",
    deps = [
        ":flags/reading_flags",
        "//dataloader/text:corpus",
    ],
)

module(
    name = "flags/job_argument",
    deps = [
        "//common:job_file",
        "//common:job_values",
        "//configs:recipes",
    ],
)

module(
    name = "flags/reading_flags",
    deps = [
        ":command",
        "//dataloader/text:encoding",
        "//dataloader/text:read_options",
    ],
)

module(
    name = "flags/shared_flags",
    deps = [
        ":command",
        "//artifacts/hub",
        "//cluster/launch:installation",
        "//dataloader/tokenizer:load",
    ],
)

module(
    name = "flags/task_flags",
    deps = [
        ":flags/reading_flags",
        "//dataloader/task:reader",
    ],
)

module(
    name = "job/check_job",
    deps = [
        ":job/resolve_job",
        "//common:privacy",
        "//coordinator:attempt",
        "//dataloader:example_builder",
    ],
)

module(
    name = "job/export_model",
    deps = [
        ":report/model_card",
        "//artifacts:trained_length",
        "//common:staged_folder",
        "//dataloader/tokenizer:load",
    ],
)

module(
    name = "job/finetune_dir",
    deps = [
        ":job/check_job",
        ":job/export_model",
        ":job/finetune_record",
        ":job/handover",
        "//artifacts:hf_config",
        "//cluster/launch:batch_script",
        "//cluster/launch:pulse",
        "//cluster/launch:signals",
        "//coordinator:run_status",
        "//dataloader/task:labelled_data",
        "//dataloader/task:predictions_file",
    ],
)

module(
    name = "job/finetune_job",
    deps = [
        "//common:job_file",
        "//common:ranges",
        "//coordinator:job_keys",
        "//dataloader:dataset",
        "//dataloader/task:settings",
    ],
)

module(
    name = "job/follow",
    deps = [
        "//common:console",
        "//coordinator:status_follower",
    ],
)

module(
    name = "job/handover",
    deps = [
        "//cluster/launch:installation",
        "//cluster/launch:process",
        "//common:host",
        "//common:manifest_io",
        "//trainer:requests_proto",
    ],
)

module(
    name = "job/job_rules",
    deps = [
        "//artifacts:student",
        "//common:job_file",
        "//dataloader:dataset",
    ],
)

module(
    name = "job/job_sources",
    deps = [
        "//artifacts/hub",
        "//coordinator:resume",
        "//dataloader:dataset",
    ],
)

module(
    name = "job/pinned_programs",
    deps = [
        "//cluster/launch:installation",
        "//common:checksum",
        "//common:staged_folder",
        "//dataloader/text:parquet",
    ],
)

module(
    name = "job/resolve_job",
    deps = [
        ":job/job_rules",
        ":job/job_sources",
        "//cluster/launch:installation",
        "//coordinator:resume",
        "//dataloader:dataset",
        "//dataloader/task:tasks",
    ],
)

module(
    name = "job/run_job",
    deps = [
        ":job/check_job",
        ":job/finetune_dir",
        "//coordinator:supervisor",
    ],
)

module(
    name = "job/submission",
    deps = [
        ":job/check_job",
        ":job/finetune_dir",
        ":job/follow",
        ":job/pinned_programs",
        "//cluster/launch:batch_script",
        "//coordinator:attempt",
        "//coordinator:event_log",
        "//coordinator:orders",
        "//coordinator/dashboard:access",
    ],
)

module(
    name = "report/diagnosis",
    deps = [
        "//cluster/collective:traffic",
        "//common:console",
        "//common:json",
        "//trainer:requests_proto",
    ],
)

module(
    name = "report/estimates",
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
    name = "report/inspection",
    deps = [
        "//artifacts:checkpoint",
        "//artifacts:pinned_weights",
        "//common:console",
        "//common:job_file",
        "//common:json",
        "//coordinator:kept_checkpoints",
        "//coordinator:settings",
        "//dataloader:example_builder",
        "//dataloader/task:tasks",
    ],
)

module(
    name = "report/inspection_text",
    deps = [
        "//common:console",
        "//common:json",
        "//common:ranges",
    ],
)

module(
    name = "report/model_card",
    deps = [
        "//artifacts:stored_model",
        "//artifacts/hub",
        "//common:job_file",
    ],
)

module(
    name = "report/plan_text",
    deps = [
        "//common:console",
        "//common:json",
    ],
)

module(
    name = "job/finetune_models",
    deps = [
        "//artifacts:trained_length",
        "//artifacts/hub",
        "//common:job_file",
        "//dataloader/task:labelled_data",
        "//dataloader/task:settings",
    ],
)

module(
    name = "job/finetune_record",
    deps = ["//common:json"],
)
