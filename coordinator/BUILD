load("//tools/build:rules.bzl", "module", "proto")

package(default_visibility = [
    "//cli:__pkg__",
    "//tests:__subpackages__",
])

proto(
    name = "protocol",
    src = "protocol.proto",
    grpc = True,
    visibility = [
        "//tests:__subpackages__",
        "//trainer:__pkg__",
    ],
    deps = [
        "//artifacts:checkpoint_proto",
        "//common:job_proto",
        "//dataloader:dataset_proto",
    ],
)

module(
    name = "attempt",
    deps = [
        ":protocol",
        "//common:host",
        "//common:manifest_io",
        "//common:run_dir",
    ],
)

module(
    name = "assigner",
    deps = [
        ":protocol",
        "//dataloader:order",
    ],
)

module(
    name = "service",
    deps = [
        ":assigner",
        "//common:status",
        "//common:stopwatch",
    ],
)

module(
    name = "metrics_log",
    deps = [
        ":protocol",
        "//common:json",
        "//common:phases",
        "//common:run_dir",
    ],
)

module(
    name = "publisher",
    deps = [
        ":attempt",
        "//artifacts:checkpoint",
        "//common:stopwatch",
    ],
)

module(
    name = "resume",
    deps = [
        "//artifacts:checkpoint_proto",
        "//common:job_file",
        "//common:phases",
    ],
)

module(
    name = "narrator",
    deps = [
        ":protocol",
        "//common:console",
        "//common:phases",
    ],
)

module(
    name = "health",
    deps = [
        ":service",
        "//cluster/launch:mpirun",
    ],
)

module(
    name = "supervisor",
    deps = [
        ":health",
        ":metrics_log",
        ":narrator",
        ":publisher",
        ":resume",
        "//cluster/launch:signals",
    ],
)
