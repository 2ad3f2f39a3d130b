load("//tools/build:rules.bzl", "module")

package(default_visibility = [
    "//tests:__subpackages__",
    "//trainer:__subpackages__",
])

module(
    name = "objective",
    deps = [
        "//dataloader:batch",
        "//trainer/model:training",
        "@env//:torch",
    ],
)

module(
    name = "tally",
    deps = [":objective"],
)

module(
    name = "encoder_objective",
    deps = [
        ":objective",
        "//trainer/model:encoder",
    ],
)

module(
    name = "masked_lm",
    deps = [
        ":encoder_objective",
        "//trainer/model:heads",
    ],
)

module(
    name = "pretraining",
    deps = [":masked_lm"],
)

module(
    name = "teacher",
    deps = [
        "//trainer/model:encoder",
        "//trainer/model:heads",
    ],
)

module(
    name = "distillation",
    deps = [
        ":masked_lm",
        ":teacher",
        "//trainer/kernels:teacher_losses",
    ],
)

module(
    name = "decisions",
    deps = [
        "//common:heads",
        "//dataloader:batch",
    ],
)

module(
    name = "fine_tuning",
    deps = [
        ":decisions",
        ":encoder_objective",
        "//trainer/kernels:teacher_losses",
        "//trainer/model:heads",
    ],
)
