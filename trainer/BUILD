load("//tools/build:rules.bzl", "KERNEL_COPTS", "library", "proto", "sources")

package(default_visibility = [
    "//tests:__subpackages__",
    "//tools:__subpackages__",
    "//trainer:__subpackages__",
])

library(
    name = "trainer",
    srcs = sources(exclude = ["weights.*"]),
    linkopts = ["-ldl"],
    deps = [
        ":weights",
        "//artifacts",
        "//artifacts/checkpoint",
        "//artifacts/checkpoint:checkpoint_proto",
        "//artifacts/loading",
        "//cluster/collective",
        "//cluster/launch",
        "//common",
        "//common:floats",
        "//common/job",
        "//common/job:job_proto",
        "//coordinator/rpc:protocol_proto",
        "//dataloader",
        "//device",
        "//optim",
        "//trainer/kernels",
        "//trainer/model",
        "//trainer/objective",
        "//trainer/tasks",
        "@env//:absl",
        "@env//:grpc",
        "@env//:torch",
    ],
)

library(
    name = "weights",
    srcs = [
        "weights.cc",
        "weights.h",
    ],
    copts = KERNEL_COPTS,
    deps = [
        "//artifacts/loading",
        "//cluster/collective",
        "//common",
        "//optim",
        "//trainer/model",
        "@env//:torch",
    ],
)

proto(
    name = "requests_proto",
    src = "requests.proto",
    visibility = [
        "//cli:__subpackages__",
        "//tests:__subpackages__",
        "//tools:__subpackages__",
        "//trainer:__subpackages__",
    ],
    deps = [
        "//common/job:job_proto",
        "//dataloader:dataset_proto",
    ],
)
