load("//tools/build:rules.bzl", "KERNEL_COPTS", "fused_kernels", "library", "sources")

package(default_visibility = [
    "//tests:__subpackages__",
    "//tools:__subpackages__",
    "//trainer:__subpackages__",
])

library(
    name = "optim",
    srcs = sources(exclude = [
        "*_gpu.h",
        "schedule.*",
        "update_rule.h",
    ]),
    copts = KERNEL_COPTS,
    deps = [
        ":gpu_kernels",
        ":schedule",
        ":update_rule",
        "//common",
        "//common:floats",
        "//common/job",
        "//common/job:job_proto",
        "//device",
        "@env//:torch",
    ],
)

library(
    name = "schedule",
    srcs = glob(["schedule.*"]),
    copts = [],  # The sanitizers optimise this folder, and not the precompiled header.
    visibility = ["//visibility:public"],
    deps = [
        "//common",
        "//common/job",
        "//common/job:job_proto",
    ],
)

library(
    name = "update_rule",
    srcs = ["update_rule.h"],
    deps = ["//common:floats"],
)

fused_kernels(
    name = "gpu_kernels",
    hdrs = glob(["*_gpu.h"]),
    cu = "gpu_kernels.cu",
    deps = [
        ":update_rule",
        "//device:grid",
    ],
)
