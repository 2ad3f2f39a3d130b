load("//tools/build:rules.bzl", "library", "proto", "sources")

package(default_visibility = [
    "//cli:__subpackages__",
    "//coordinator:__subpackages__",
    "//tests:__subpackages__",
])

library(
    name = "run",
    srcs = sources(),
    deps = [
        ":records_proto",
        "//artifacts/checkpoint",
        "//cluster/launch",
        "//cluster/slurm",
        "//common",
        "//common/job",
        "//coordinator/rpc:protocol_proto",
        "@env//:absl",
    ],
)

proto(
    name = "records_proto",
    src = "records.proto",
    deps = [
        "//common/job:job_proto",
        "//coordinator/rpc:gpu_readings_proto",
    ],
)
