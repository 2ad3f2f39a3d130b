load("//tools/build:rules.bzl", "KERNEL_COPTS", "if_cuda", "module")

package(default_visibility = [
    "//tests:__subpackages__",
    "//trainer:__subpackages__",
])

module(
    name = "compute",
    deps = ["@env//:torch"],
)

module(
    name = "device",
    copts = KERNEL_COPTS,
    local_defines = if_cuda(["DROVER_CUDA"]),
    deps = [
        ":compute",
        "//common:host",
        "//common:job_proto",
    ] + if_cuda(["@env//:cuda"]),
)

module(
    name = "cpu_rows",
    hdrs = ["arithmetic.h"],
    copts = KERNEL_COPTS,
    deps = [
        ":compute",
        "//common:ranges",
        "//common:simd",
    ],
)

module(
    name = "linear",
    srcs = [
        "onednn_matmul.cc",
        "onednn_matmul.h",
    ],
    copts = KERNEL_COPTS,
    deps = [
        ":cpu_rows",
        ":device",
        "//optim:parameters",
        "@env//:onednn",
    ],
)

module(
    name = "norm",
    copts = KERNEL_COPTS,
    deps = [
        ":cpu_rows",
        "//optim:parameters",
    ],
)

module(
    name = "activation",
    copts = KERNEL_COPTS,
    deps = [
        ":cpu_rows",
        "//common:job_proto",
    ],
)

module(
    name = "dropout",
    copts = KERNEL_COPTS,
    deps = [":cpu_rows"],
)

module(
    name = "loss",
    copts = KERNEL_COPTS,
    deps = [":cpu_rows"],
)

module(
    name = "attention",
    srcs = [
        "attention_cpu.cc",
        "attention_flash.cc",
        "attention_forms.h",
    ],
    copts = KERNEL_COPTS,
    deps = [
        ":dropout",
        "//common:random",
        "@env//:onednn",
    ],
)

module(
    name = "teacher_losses",
    copts = KERNEL_COPTS,
    deps = [":cpu_rows"],
)
