load("//tools/build:rules.bzl", "if_cuda", "library", "sources")

package(default_visibility = [
    "//tests:__subpackages__",
    "//tools:__subpackages__",
    "//trainer:__subpackages__",
])

library(
    name = "collective",
    srcs = sources(exclude = [
        "communicator.*",
        "deadline.h",
        "traffic.*",
    ]),
    local_defines = if_cuda(["DROVER_CUDA"]),
    deps = [
        ":deadline",
        ":traffic",
        "//common",
        "//common/job:job_proto",
        "@env//:absl",
        "@env//:mpi",
        "@env//:torch",
    ] + if_cuda([
        "@env//:cuda",
        "@env//:nccl",
        ":communicator",
    ]),
)

# It needs no MPI, so the command may use it.
library(
    name = "traffic",
    srcs = [
        "traffic.cc",
        "traffic.h",
    ],
    visibility = ["//visibility:public"],
    deps = [
        "//common",
        "@env//:absl",
    ],
)

library(
    name = "deadline",
    srcs = ["deadline.h"],
    deps = ["//common"],
)

# It needs NCCL's header, and so the CUDA build.
library(
    name = "communicator",
    srcs = [
        "communicator.cc",
        "communicator.h",
    ],
    tags = ["manual"],
    deps = [
        ":deadline",
        "//common",
        "@env//:nccl_header",
    ],
)
