load("//tools/build:rules.bzl", "library", "proto", "sources")

package(default_visibility = [
    "//cli:__subpackages__",
    "//coordinator:__subpackages__",
    "//tests:__subpackages__",
])

library(
    name = "rpc",
    srcs = sources(),
    deps = [
        ":protocol_proto",
        "//artifacts",
        "//common",
        "//common/job",
        "//dataloader:order",
        "@env//:absl",
        "@env//:grpc",
    ],
)

# The only part of the coordinator that workers know.
proto(
    name = "protocol_proto",
    src = "protocol.proto",
    grpc = True,
    visibility = [
        "//cli:__subpackages__",
        "//coordinator:__subpackages__",
        "//tests:__subpackages__",
        "//tools:__subpackages__",
        "//trainer:__subpackages__",
    ],
    deps = [
        ":gpu_readings_proto",
        "//artifacts/checkpoint:checkpoint_proto",
        "//common/job:job_proto",
        "//dataloader:dataset_proto",
    ],
)

proto(
    name = "gpu_readings_proto",
    src = "gpu_readings.proto",
    visibility = ["//visibility:public"],
)
