load("//tools/build:rules.bzl", "KERNEL_COPTS", "fused_kernels", "module")

package(default_visibility = [
    "//tests:__subpackages__",
    "//trainer:__subpackages__",
])

module(
    name = "schedule",
    deps = ["//common:phases"],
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
        ":parameters",
        ":update_kernels",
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
        "//common:simd",
        "@env//:torch",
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
    name = "update_kernels",
    hdrs = ["update_gpu.h"],
    cu = "update_gpu.cu",
    deps = [":update_rule"],
)
