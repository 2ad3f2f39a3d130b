load("//tools/build:rules.bzl", "KERNEL_COPTS", "library", "module", "proto")

package(default_visibility = [
    "//tests:__subpackages__",
    "//trainer:__subpackages__",
])

module(
    name = "weights",
    copts = KERNEL_COPTS,
    deps = [
        "//artifacts:stored_model",
        "//common:random",
        "//optim:update",
        "//trainer/model",
    ],
)

module(
    name = "trainer",
    deps = [
        ":divergence",
        ":reduction",
        ":step_input",
        "//artifacts:cost_model",
        "//cluster/collective",
        "//coordinator:protocol",
        "//optim:exact_sum",
        "//optim:loss_scale",
        "//optim:optimizer",
        "//optim:schedule",
        "//trainer/kernels:queue",
        "//trainer/kernels:span",
        "//trainer/model",
        "//trainer/objective",
        "//trainer/objective:tally",
    ],
)

module(
    name = "link",
    deps = [
        ":activity_clock",
        "//common:host",
        "//common:stopwatch",
        "//common:tls",
        "//coordinator:protocol",
    ],
)

module(
    name = "step_input",
    deps = [
        "//artifacts:cost_model",
        "//coordinator:protocol",
        "//dataloader:batch",
        "//dataloader:example_builder",
        "//trainer/kernels:device",
    ],
)

module(
    name = "step_loop",
    deps = [
        ":guesses",
        ":link",
        ":saver",
        ":step_input",
        ":step_memory",
        ":trace",
        ":trainer",
        "//cluster/launch:signals",
        "//common:phases",
        "//common:stopwatch",
        "//dataloader:prefetcher",
    ],
)

module(
    name = "exceptions",
    deps = [
        "//common:status",
        "@env//:torch",
    ],
)

module(
    name = "worker",
    deps = [
        ":exceptions",
        ":learner",
        ":micro_batch_trial",
        ":preflight",
        ":step_loop",
    ],
)

proto(
    name = "requests_proto",
    src = "requests.proto",
    visibility = [
        "//cli:__pkg__",
        "//tests:__subpackages__",
        "//trainer:__subpackages__",
    ],
    deps = ["//common:job_proto"],
)

module(
    name = "evaluate",
    deps = [
        ":common_length",
        ":eval_table",
        ":requests_proto",
        ":step_input",
        ":timing",
        ":weights",
        "//dataloader:shared_text",
        "//trainer/objective:distillation",
        "//trainer/objective:pretraining",
        "//trainer/objective:tally",
    ],
)

module(
    name = "fill_mask",
    deps = [
        ":highest_ids",
        ":requests_proto",
        ":weights",
        "//artifacts:trained_length",
        "//dataloader/tokenizer:load",
        "//trainer/kernels:device",
        "//trainer/model:encoder",
        "//trainer/model:heads",
    ],
)

library(
    name = "main",
    srcs = ["main.cc"],
    visibility = ["//:__pkg__"],
    deps = [
        ":evaluate",
        ":fill_mask",
        ":worker",
        "//common:out_of_memory",
        "//trainer/checks:doctor",
        "//trainer/scoring:score",
    ],
)

module(
    name = "divergence",
    deps = [
        "//artifacts:checkpoint",
        "//common:phases",
        "//common:status",
        "//coordinator:protocol",
    ],
)

module(
    name = "saver",
    deps = [
        ":link",
        "//artifacts:checkpoint",
        "@env//:torch",
    ],
)

module(
    name = "activity_clock",
    deps = [
        "//common:stopwatch",
        "//coordinator:protocol",
    ],
)

module(
    name = "guesses",
    deps = [
        ":highest_ids",
        "//coordinator:protocol",
        "//dataloader:example_builder",
        "//trainer/objective",
    ],
)

module(
    name = "calibrate",
    deps = [
        ":random_batch",
        ":requests_proto",
        ":step_input",
        ":timing",
        "//artifacts:gpus",
        "//common:manifest_io",
        "//common:stopwatch",
        "//optim:optimizer",
        "//trainer/objective:pretraining",
    ],
)

module(
    name = "timing",
    deps = [
        "//common:stopwatch",
        "@env//:torch",
    ],
)

module(
    name = "eval_table",
    deps = [
        "//common:console",
        "//common:json",
    ],
)

module(
    name = "learner",
    deps = [
        ":weights",
        "//artifacts:pinned_weights",
        "//artifacts:student",
        "//dataloader:dataset",
        "//trainer/objective:distillation",
        "//trainer/objective:fine_tuning",
        "//trainer/objective:pretraining",
    ],
)

module(
    name = "reduction",
    deps = [
        "//cluster/collective",
        "//trainer/model:gradient_order",
    ],
)

module(
    name = "trace",
    deps = [
        "//common:files",
        "@env//:torch",
    ],
)

module(
    name = "random_batch",
    deps = [
        "//common:job_proto",
        "//common:random",
        "//dataloader:batch",
    ],
)

module(
    name = "preflight",
    deps = [
        ":calibrate",
        ":exceptions",
        ":link",
        "//cluster/collective:pair_probe",
        "//common:console",
        "//trainer/checks:kernel_checks",
    ],
)

module(
    name = "micro_batch_trial",
    deps = [
        ":exceptions",
        ":random_batch",
        ":step_input",
        "//trainer/model",
        "//trainer/objective",
    ],
)

module(
    name = "highest_ids",
    deps = ["@env//:torch"],
)

module(
    name = "common_length",
    deps = ["//artifacts:trained_length"],
)

module(
    name = "step_memory",
    deps = [
        "//common:heads",
        "//common:host",
    ],
)
