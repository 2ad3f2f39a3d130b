load("//tools/build:rules.bzl", "GPU_ARCHITECTURES", "KERNEL_COPTS", "if_cuda", "library", "sources")

package(default_visibility = [
    "//optim:__subpackages__",
    "//tests:__subpackages__",
    "//tools:__subpackages__",
    "//trainer:__subpackages__",
])

library(
    name = "device",
    srcs = sources(exclude = [
        "dry_run.h",
        "grid.h",
        "matrix.h",
    ]),
    copts = KERNEL_COPTS,
    defines = if_cuda(["DROVER_CUDA"]),
    local_defines = if_cuda(["DROVER_GPU_ARCHITECTURES=" + ",".join([str(gpu) for gpu in GPU_ARCHITECTURES])]),
    deps = [
        ":grid",
        "//common",
        "//common/job:job_proto",
        "@env//:absl",
        "@env//:onednn",
        "@env//:torch",
    ] + if_cuda(["@env//:cuda"]),
)

# What GPU kernels are written against. It needs no LibTorch.
library(
    name = "grid",
    srcs = [
        "dry_run.h",
        "grid.h",
        "launch.cuh",
        "matrix.h",
    ],
    deps = ["//common:floats"],
)
