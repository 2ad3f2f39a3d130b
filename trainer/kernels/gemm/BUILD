load("//tools/build:rules.bzl", "KERNEL_COPTS", "library", "sources")

package(default_visibility = [
    "//tests:__subpackages__",
    "//tools:__subpackages__",
    "//trainer:__subpackages__",
])

# The same memory is written as floats or bf16, and read as SIMD lanes.
library(
    name = "gemm",
    srcs = sources(),
    copts = KERNEL_COPTS + ["-fno-strict-aliasing"],
    deps = [
        "//common",
        "//common:floats",
        "@env//:openmp",
    ],
)
