load("//tools/build:rules.bzl", "module")

package(default_visibility = [
    "//tests:__subpackages__",
    "//trainer:__pkg__",
])

module(
    name = "kernel_checks",
    hdrs = ["trial.h"],
    deps = [
        "//common:random",
        "//optim:optimizer",
        "//trainer:requests_proto",
        "//trainer/kernels:activation",
        "//trainer/kernels:attention",
        "//trainer/kernels:linear",
        "//trainer/kernels:loss",
        "//trainer/kernels:norm",
        "//trainer/kernels:teacher_losses",
    ],
)

module(
    name = "training_check",
    deps = [
        ":kernel_checks",
        "//trainer",
        "//trainer:random_batch",
        "//trainer:weights",
        "//trainer/objective:pretraining",
    ],
)

module(
    name = "doctor",
    deps = [
        ":training_check",
        "//cluster/collective:probe",
        "//common:manifest_io",
        "//trainer:calibrate",
        "//trainer:exceptions",
    ],
)
