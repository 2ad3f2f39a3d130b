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
    deps = ["//common:job_proto"],
)

module(
    name = "attempt",
    deps = [
        ":protocol",
        ":run_status",
        "//artifacts:checkpoint",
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
        "//common:phases",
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
        ":listener",
        ":protocol",
        "//common:host",
        "//common:phases",
        "//common:status",
        "//common:stopwatch",
        "//common:tls",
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
        "//cluster/launch:signals",
        "//common:host",
        "//common:run_dir",
    ],
)

module(
    name = "submissions",
    deps = [
        ":folder_id",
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
        ":records",
        ":submissions",
        ":wall_clock",
        "//artifacts:rollbacks",
        "//common:host",
        "//common:job_file",
        "//common:manifest_io",
        "//common:phases",
        "//common:run_dir",
        "//common:stopwatch",
    ],
)

module(
    name = "retention",
    deps = [
        "//common:job_proto",
        "//common:phases",
    ],
)

module(
    name = "publisher",
    deps = [
        ":attempt",
        ":event_log",
        ":kept_checkpoints",
        ":protocol",
        ":retention",
        "//artifacts:checkpoint",
        "//common:console",
        "//common:run_dir",
        "//common:stopwatch",
    ],
)

module(
    name = "rollback",
    deps = [
        ":job_keys",
        "//artifacts:checkpoint",
        "//artifacts:rollbacks",
        "//common:job_file",
        "//common:phases",
        "//common:ranges",
        "//dataloader:order",
    ],
)

module(
    name = "resume",
    deps = [
        ":overrides",
        ":resume_rules",
        ":rollback",
        ":run_status",
        "//artifacts:pinned_weights",
        "//artifacts:stored_model",
        "//artifacts:trained_length",
        "//common:console",
        "//common:job_file",
        "//common:phases",
        "//common:run_dir",
        "//common:stopwatch",
        "//dataloader:dataset_proto",
    ],
)

module(
    name = "narrator",
    deps = [
        ":outlook",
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
        "//common:files",
        "//common:ranges",
    ],
)

module(
    name = "wall_clock",
    deps = [
        "@env//:absl",
    ],
)

module(
    name = "status_board",
    deps = [
        ":records",
        ":run_status",
        ":wall_clock",
        "//cluster/launch:slurm",
        "//common:host",
        "//common:manifest_io",
        "//common:run_dir",
    ],
)

module(
    name = "outlook",
    deps = [
        "//common:job_proto",
        "//common:phases",
    ],
)

module(
    name = "waits",
    deps = [
        ":orders",
        ":resume",
        "//artifacts:cost_model",
        "//cluster/launch:pulse",
        "//common:console",
        "//common:stopwatch",
    ],
)

module(
    name = "recovery",
    deps = [
        ":attempt",
        ":event_log",
        ":health",
        ":orders",
        ":rollback",
        ":run_status",
        ":waits",
        "//cluster/launch:launcher",
        "//common:console",
    ],
)

module(
    name = "bulletin",
    deps = [
        ":attempt",
        ":event_log",
        ":resume",
        ":run_status",
        ":status_board",
        ":timesheet",
        "//cluster/launch:pulse",
        "//cluster/launch:slurm",
        "//common:console",
        "//common:host",
        "//common:phases",
        "//coordinator/dashboard",
        "//coordinator/dashboard:access",
        "//dataloader:order",
    ],
)

module(
    name = "watch",
    deps = [
        ":attempt",
        ":balancer",
        ":bulletin",
        ":event_log",
        ":hang_detector",
        ":health",
        ":metrics_log",
        ":narrator",
        ":orders",
        ":publisher",
        ":run_status",
        ":service",
        "//cluster/launch:process",
        "//cluster/launch:pulse",
        "//cluster/launch:signals",
        "//common:console",
        "//common:stopwatch",
    ],
)

module(
    name = "supervisor",
    deps = [
        ":attempt",
        ":bulletin",
        ":event_log",
        ":orders",
        ":recovery",
        ":resume",
        ":run_status",
        ":waits",
        ":watch",
        "//cluster/launch:installation",
        "//cluster/launch:launcher",
        "//cluster/launch:pulse",
        "//cluster/launch:signals",
        "//common:phases",
    ],
)

module(
    name = "allocation",
    deps = [
        ":event_log",
        ":orders",
        ":run_status",
        ":submissions",
        "//cluster/launch:slurm",
        "//common:console",
        "//common:run_dir",
        "//common:stopwatch",
    ],
)

module(
    name = "guard",
    deps = [
        ":allocation",
        ":deputy",
        ":event_log",
        ":run_status",
        "//cluster/launch:launcher",
        "//cluster/launch:process",
        "//cluster/launch:pulse",
        "//cluster/launch:signals",
        "//common:console",
        "//common:job_proto",
        "//common:run_dir",
    ],
)

module(
    name = "deputy",
    deps = [
        ":event_log",
        ":run_status",
        "//cluster/launch:launcher",
        "//cluster/launch:process",
        "//cluster/launch:signals",
        "//cluster/launch:slurm",
        "//common:host",
        "//common:run_dir",
        "//common:stopwatch",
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
        ":wall_clock",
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
        ":records",
        ":run_status",
        ":wall_clock",
        "//cluster/launch:slurm",
        "//common:run_dir",
        "//common:stopwatch",
    ],
)

module(
    name = "status_follower",
    deps = [
        ":run_status",
        "//common:stopwatch",
    ],
)

module(
    name = "hang_detector",
    deps = [":health"],
)

module(
    name = "listener",
    deps = [
        "//common:status",
        "//common:stopwatch",
        "@env//:absl",
    ],
)

module(
    name = "folder_id",
    deps = [
        ":records",
        "//common:run_dir",
    ],
)

module(
    name = "job_keys",
    deps = [
        "//artifacts:checkpoint_proto",
        "//common:job_file",
    ],
)

module(
    name = "kept_checkpoints",
    deps = ["//artifacts:checkpoint"],
)

module(
    name = "overrides",
    deps = [":settings"],
)

module(
    name = "resume_rules",
    deps = [
        ":job_keys",
        "//common:phases",
    ],
)

module(
    name = "settings",
    deps = [
        ":event_log",
        ":rollback",
        ":run_status",
    ],
)
