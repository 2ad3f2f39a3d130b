load("//tools/build:rules.bzl", "module", "proto")

package(default_visibility = [
    "//cli:__pkg__",
    "//coordinator:__subpackages__",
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

proto(
    name = "records",
    src = "records.proto",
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
        "//artifacts:cost_model",
        "//dataloader:order",
    ],
)

module(
    name = "balancer",
    deps = [
        ":protocol",
    ],
)

module(
    name = "service",
    deps = [
        ":assigner",
        "//common:host",
        "//common:stopwatch",
    ],
)

module(
    name = "metrics_log",
    deps = [
        ":protocol",
        ":tensorboard_log",
        "//artifacts:layout",
        "//common:json",
        "//common:phases",
        "//common:run_dir",
    ],
)

module(
    name = "event_log",
    deps = [
        "//common:console",
        "//common:json",
        "//common:run_dir",
    ],
)

module(
    name = "orders",
    deps = [
        "//common:host",
        "//common:run_dir",
    ],
)

module(
    name = "submissions",
    deps = [
        ":records",
        "//cluster/launch:slurm",
        "//common:manifest_io",
        "//common:run_dir",
    ],
)

module(
    name = "run_status",
    deps = [
        ":orders",
        ":submissions",
        "//artifacts:rollbacks",
        "//common:job_file",
        "//common:phases",
    ],
)

module(
    name = "retention",
    deps = [
        "//common:phases",
    ],
)

module(
    name = "publisher",
    deps = [
        ":attempt",
        ":event_log",
        ":retention",
        "//artifacts:checkpoint",
        "//common:stopwatch",
    ],
)

module(
    name = "rollback",
    deps = [
        "//artifacts:checkpoint",
        "//common:job_file",
        "//dataloader:order",
    ],
)

module(
    name = "resume",
    deps = [
        ":rollback",
        ":run_status",
        "//artifacts:pinned_weights",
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
        "//cluster/launch:launcher",
    ],
)

module(
    name = "watch",
    deps = [
        ":balancer",
        ":health",
        ":metrics_log",
        ":narrator",
        ":orders",
        ":publisher",
        ":run_status",
        ":timesheet",
        "//cluster/launch:pulse",
        "//cluster/launch:signals",
    ],
)

module(
    name = "supervisor",
    deps = [
        ":resume",
        ":watch",
        "//coordinator/dashboard",
    ],
)

module(
    name = "allocation",
    deps = [
        ":event_log",
        ":orders",
        ":run_status",
    ],
)

module(
    name = "guard",
    deps = [
        ":allocation",
        ":deputy",
        "//cluster/launch:launcher",
        "//cluster/launch:pulse",
        "//cluster/launch:signals",
    ],
)

module(
    name = "deputy",
    deps = [
        ":event_log",
        ":run_status",
        "//cluster/launch:launcher",
        "//cluster/launch:signals",
    ],
)

proto(
    name = "tensorboard_proto",
    src = "tensorboard.proto",
)

module(
    name = "tensorboard_log",
    deps = [
        ":tensorboard_proto",
        "//common:console",
        "//common:json",
        "//common:run_dir",
    ],
)

module(
    name = "timesheet",
    deps = [
        ":event_log",
        ":protocol",
        ":run_status",
    ],
)

module(
    name = "status_follower",
    deps = [
        ":run_status",
    ],
)
