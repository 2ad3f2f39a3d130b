load("//tools/build:rules.bzl", "GPU_ARCHITECTURES", "KERNEL_COPTS", "fused_kernels", "if_cuda", "module")

package(default_visibility = [
    "//tests:__subpackages__",
    "//trainer:__subpackages__",
])

module(
    name = "device",
    copts = KERNEL_COPTS,
    local_defines = if_cuda([
        "DROVER_CUDA",
        "DROVER_GPU_ARCHITECTURES=" + ",".join([str(gpu) for gpu in GPU_ARCHITECTURES]),
    ]),
    deps = [
        "//common:host",
        "//common:job_proto",
        "//optim:compute",
        "@env//:onednn",
    ] + if_cuda(["@env//:cuda"]),
)

module(
    name = "cpu_rows",
    copts = KERNEL_COPTS,
    deps = [
        ":arithmetic",
        "//common:ranges",
        "//common:simd",
        "//optim:compute",
        "//trainer/kernels/product:matrix_view",
        "//trainer/kernels/product:tile",
    ],
)

module(
    name = "linear",
    srcs = [
        "amx_matmul.cc",
        "amx_matmul.h",
    ],
    copts = KERNEL_COPTS,
    deps = [
        ":column_sums",
        ":cpu_rows",
        ":cuda_operators_on_cpu",
        "//optim:parameters",
        "//trainer/kernels/product",
        "@env//:onednn",
    ],
)

module(
    name = "norm",
    copts = KERNEL_COPTS,
    deps = [
        ":cpu_rows",
        ":dropout",
        ":linear",
    ],
)

module(
    name = "activation",
    copts = KERNEL_COPTS,
    deps = [
        ":cpu_rows",
        ":gpu_kernels",
        ":linear",
        "//common:job_proto",
    ],
)

module(
    name = "dropout",
    copts = KERNEL_COPTS,
    deps = [
        ":cpu_rows",
        ":gpu_kernels",
    ],
)

module(
    name = "loss",
    copts = KERNEL_COPTS,
    deps = [
        ":cpu_rows",
        ":gpu_kernels",
        ":teacher_losses",
    ],
)

module(
    name = "attention",
    srcs = [
        "attention_cpu.cc",
        "attention_forms.h",
        "attention_fused.cc",
    ],
    copts = KERNEL_COPTS,
    deps = [
        ":dense_attention",
        ":dropout",
        ":linear",
        "//common:random",
        "//trainer/kernels/product:operands",
    ],
)

module(
    name = "teacher_losses",
    copts = KERNEL_COPTS,
    deps = [
        ":cpu_rows",
        ":gpu_kernels",
    ],
)

module(
    name = "arithmetic",
    deps = ["//common:floats"],
)

module(
    name = "queue",
    deps = [
        "//optim/grid:dry_run",
        "@env//:torch",
    ],
)

module(
    name = "lookup",
    deps = [
        ":gpu_kernels",
        "//optim:compute",
    ],
)

module(
    name = "column_sums",
    deps = [":gpu_kernels"],
)

module(
    name = "dense_attention",
    deps = ["@env//:torch"],
)

module(
    name = "cuda_operators_on_cpu",
    deps = [":dense_attention"],
)

module(
    name = "span",
    local_defines = if_cuda(["DROVER_CUDA"]),
    deps = ["@env//:torch"] + if_cuda(["@env//:cudart"]),
)

fused_kernels(
    name = "gpu_kernels",
    hdrs = glob(["*_gpu.h"]),
    cu = "gpu_kernels.cu",
    deps = [":arithmetic"],
)
