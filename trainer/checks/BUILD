load("//tools/build:rules.bzl", "module")

package(default_visibility = [
    "//tests:__subpackages__",
    "//trainer:__pkg__",
])

module(
    name = "trial",
    deps = [
        "//common:random",
        "//optim:parameters",
        "//trainer/kernels:dropout",
    ],
)

module(
    name = "attention_checks",
    deps = [
        ":trial",
        "//trainer/kernels:attention",
        "//trainer/kernels:dense_attention",
    ],
)

module(
    name = "attention_timing",
    deps = [
        "//trainer:requests_proto",
        "//trainer:timing",
        "//trainer/kernels:attention",
    ],
)

module(
    name = "kernel_checks",
    deps = [
        ":attention_checks",
        "//common:heads",
        "//optim:exact_sum",
        "//optim:optimizer",
        "//trainer:requests_proto",
        "//trainer/kernels:activation",
        "//trainer/kernels:linear",
        "//trainer/kernels:lookup",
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
        ":attention_timing",
        ":training_check",
        "//cluster/collective:pair_probe",
        "//common:manifest_io",
        "//trainer:calibrate",
        "//trainer:exceptions",
        "//trainer:preflight",
    ],
)
