load("@rules_cc//cc:defs.bzl", "cc_binary")
load("//tools/build:rules.bzl", "library")

package(default_visibility = ["//tests:__subpackages__"])

library(
    name = "step_counts",
    srcs = [
        "operator_counter.cc",
        "operator_counter.h",
        "step_counts.cc",
        "step_counts.h",
    ],
    deps = [
        "//artifacts/families",
        "//common/job:job_proto",
        "//device:grid",
        "//trainer",
        "//trainer/objective",
        "//trainer/tasks",
        "@env//:absl",
        "@env//:torch",
    ],
)

cc_binary(
    name = "gemm_speed",
    srcs = ["gemm_speed.cc"],
    linkopts = ["-ldl"],
    deps = [
        "//common",
        "//trainer/kernels/gemm",
        "@env//:absl",
        "@env//:json",
        "@env//:onednn",
        "@env//:openmp",
        "@env//:torch",
    ],
)

cc_binary(
    name = "loader_speed",
    srcs = ["loader_speed.cc"],
    deps = [
        "//common",
        "//dataloader",
        "@env//:absl",
    ],
)

cc_binary(
    name = "print_examples",
    srcs = ["print_examples.cc"],
    deps = [
        "//common",
        "//common/job",
        "//dataloader",
        "//dataloader:order",
        "@env//:absl",
    ],
)

cc_binary(
    name = "print_step_counts",
    srcs = ["print_step_counts.cc"],
    deps = [
        ":step_counts",
        "//common",
        "@env//:absl",
    ],
)

cc_binary(
    name = "simulated_workers",
    srcs = ["simulated_workers.cc"],
    deps = [
        "//common",
        "//common/job",
        "//dataloader",
        "//dataloader:order",
        "//trainer",
        "@env//:absl",
    ],
)
