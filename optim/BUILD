load("//tools/build:rules.bzl", "KERNEL_COPTS", "fused_kernels", "module")

package(default_visibility = [
    "//tests:__subpackages__",
    "//trainer:__subpackages__",
])

module(
    name = "schedule",
    deps = [
        "//common:phases",
        "//common:ranges",
    ],
)

module(
    name = "parameters",
    deps = [
        "//common:tensor_spec",
        "@env//:torch",
    ],
)

module(
    name = "update",
    srcs = [
        "update_cpu.cc",
        "update_gpu.cc",
        "update_reference.cc",
    ],
    copts = KERNEL_COPTS,
    deps = [
        ":gpu_kernels",
        ":parameters",
        "//common:ranges",
        "//common:simd",
    ],
)

module(
    name = "optimizer",
    deps = [
        ":compute",
        ":update",
        "//common:job_proto",
    ],
)

module(
    name = "exact_sum",
    copts = KERNEL_COPTS,
    deps = [
        ":compute",
        ":gpu_kernels",
        "//common:simd",
    ],
)

module(
    name = "compute",
    deps = ["@env//:torch"],
)

module(
    name = "update_rule",
    deps = ["//common:floats"],
)

module(name = "loss_scale")

fused_kernels(
    name = "gpu_kernels",
    hdrs = glob(["*_gpu.h"]),
    cu = "gpu_kernels.cu",
    deps = [":update_rule"],
)
