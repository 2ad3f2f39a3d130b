load("//tools/build:rules.bzl", "KERNEL_COPTS", "fused_kernels", "library", "sources")

package(default_visibility = [
    "//tests:__subpackages__",
    "//tools:__subpackages__",
    "//trainer:__subpackages__",
])

library(
    name = "kernels",
    srcs = sources(exclude = [
        "*_gpu.h",
        "arithmetic.h",
    ]),
    copts = KERNEL_COPTS,
    deps = [
        ":arithmetic",
        ":gpu_kernels",
        "//artifacts",
        "//common",
        "//common:floats",
        "//common/job:job_proto",
        "//device",
        "//optim",
        "//trainer/kernels/gemm",
        "@env//:onednn",
        "@env//:torch",
    ],
)

library(
    name = "arithmetic",
    srcs = ["arithmetic.h"],
    deps = ["//common:floats"],
)

fused_kernels(
    name = "gpu_kernels",
    hdrs = glob(["*_gpu.h"]),
    cu = "gpu_kernels.cu",
    deps = [
        ":arithmetic",
        "//device:grid",
    ],
)
