load("@rules_cc//cc:defs.bzl", "cc_binary")
load("//tools/build:rules.bzl", "module")

cc_binary(
    name = "simulated_workers",
    srcs = ["simulated_workers.cc"],
    deps = [
        "//common:json",
        "//common:manifest_io",
        "//common:phases",
        "//common:run_dir",
        "//dataloader:dataset",
        "//dataloader:order",
        "//trainer:link",
        "@env//:absl",
    ],
)

cc_binary(
    name = "loader_speed",
    srcs = ["loader_speed.cc"],
    deps = [
        "//common:stopwatch",
        "//dataloader:batch",
        "//dataloader:example_builder",
    ],
)

cc_binary(
    name = "product_speed",
    srcs = ["product_speed.cc"],
    deps = [
        "//common:random",
        "//common:stopwatch",
        "//trainer/kernels/product",
        "@env//:absl",
        "@env//:onednn",
        "@env//:openmp",
    ],
)

module(
    name = "operator_counter",
    deps = ["@env//:torch"],
)

module(
    name = "step_counts",
    visibility = ["//tests:__subpackages__"],
    deps = [
        ":operator_counter",
        "//artifacts:presets",
        "//optim/grid:dry_run",
        "//trainer",
        "//trainer:random_batch",
        "//trainer/objective:distillation",
        "//trainer/objective:fine_tuning",
        "//trainer/objective:pretraining",
    ],
)

cc_binary(
    name = "print_step_counts",
    srcs = ["print_step_counts.cc"],
    deps = [
        ":step_counts",
        "//common:json",
    ],
)
