load("//tools/build:rules.bzl", "if_cuda", "module")

package(default_visibility = [
    "//tests:__subpackages__",
    "//trainer:__subpackages__",
])

module(
    name = "deadline",
    deps = [
        "//common:status",
        "//common:stopwatch",
    ],
)

module(
    name = "world",
    deps = [
        ":deadline",
        "//common:host",
        "@env//:mpi",
    ],
)

module(
    name = "collective",
    srcs = if_cuda([
        "nccl_collective.cc",
        "nccl_collective.h",
    ]),
    local_defines = if_cuda(["DROVER_CUDA"]),
    deps = [
        ":world",
        "//common:job_proto",
        "@env//:torch",
    ] + if_cuda([
        ":communicator",
        "@env//:cuda",
        "@env//:nccl",
    ]),
)

module(
    name = "traffic",
    visibility = ["//visibility:public"],
    deps = ["//common:files"],
)

module(
    name = "probe",
    deps = [
        ":collective",
        ":traffic",
    ],
)

module(
    name = "communicator",
    tags = ["manual"],
    deps = [
        ":deadline",
        "@env//:nccl_header",
    ],
)

module(
    name = "pair_probe",
    deps = [
        ":deadline",
        ":probe",
        "//common:host",
    ],
)
