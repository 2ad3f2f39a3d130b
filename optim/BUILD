load("//tools/build:rules.bzl", "KERNEL_COPTS", "module")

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
        "update_reference.cc",
    ],
    copts = KERNEL_COPTS,
    deps = [
        ":parameters",
        "//common:ranges",
        "//common:simd",
    ],
)

module(
    name = "optimizer",
    deps = [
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
