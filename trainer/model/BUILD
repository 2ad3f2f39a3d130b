load("//tools/build:rules.bzl", "module")

package(default_visibility = [
    "//tests:__subpackages__",
    "//trainer:__subpackages__",
])

module(
    name = "workspace",
    deps = [
        "//common:ranges",
        "@env//:torch",
    ],
)

module(
    name = "pass",
    deps = [
        ":workspace",
        "//dataloader:batch",
        "//trainer/kernels:dropout",
    ],
)

module(
    name = "model",
    deps = [
        "//artifacts:layout",
        "//trainer/kernels:linear",
        "//trainer/kernels:norm",
    ],
)

module(
    name = "embeddings",
    deps = [
        ":model",
        ":pass",
    ],
)

module(
    name = "block",
    deps = [
        ":model",
        ":pass",
        "//trainer/kernels:activation",
        "//trainer/kernels:attention",
    ],
)

module(
    name = "encoder",
    deps = [
        ":block",
        ":embeddings",
    ],
)

module(
    name = "heads",
    deps = [
        ":model",
        ":pass",
        "//artifacts:cost_model",
        "//trainer/kernels:activation",
        "//trainer/kernels:loss",
    ],
)
