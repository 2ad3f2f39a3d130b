load("//tools/build:rules.bzl", "KERNEL_COPTS", "module")

package(default_visibility = [
    "//tests:__subpackages__",
    "//trainer/kernels:__subpackages__",
])

# The same memory is written as floats or bf16, and read as lanes.
_COPTS = KERNEL_COPTS + ["-fno-strict-aliasing"]

module(
    name = "tile",
    copts = _COPTS,
    deps = ["//common:floats"],
)

module(
    name = "matrix_view",
    copts = _COPTS,
    deps = [
        "//common:floats",
        "//common:ranges",
        "//common:simd",
    ],
)

module(
    name = "operands",
    copts = _COPTS,
    deps = [
        ":matrix_view",
        ":scratch",
        ":tile",
    ],
)

module(
    name = "product",
    copts = _COPTS,
    deps = [
        ":operands",
        "@env//:openmp",
    ],
)

module(
    name = "scratch",
    deps = ["//common:ranges"],
)
