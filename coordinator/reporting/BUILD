load("//tools/build:rules.bzl", "library", "proto", "sources")

package(default_visibility = [
    "//cli:__subpackages__",
    "//coordinator:__subpackages__",
    "//tests:__subpackages__",
])

library(
    name = "reporting",
    srcs = sources(),
    deps = [
        ":tensorboard_proto",
        "//artifacts",
        "//cluster/launch",
        "//cluster/slurm",
        "//common",
        "//common/job",
        "//common/job:job_proto",
        "//coordinator/resume",
        "//coordinator/rpc:protocol_proto",
        "//coordinator/run",
        "//coordinator/run:records_proto",
        "//dataloader:order",
        "@env//:absl",
    ],
)

proto(
    name = "tensorboard_proto",
    src = "tensorboard.proto",
)
