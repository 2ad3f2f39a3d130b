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
        ":training",
        ":workspace",
        "//dataloader:batch",
        "//trainer/kernels:dropout",
        "//trainer/kernels:queue",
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
        "//trainer/kernels:lookup",
    ],
)

module(
    name = "block",
    deps = [
        ":model",
        ":pass",
        ":weight_products",
        "//trainer/kernels:activation",
        "//trainer/kernels:attention",
        "//trainer/kernels:span",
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
        "//trainer/kernels:span",
    ],
)

module(
    name = "gradient_order",
    deps = [
        "//artifacts:cost_model",
        "//artifacts:layout",
        "//common:ranges",
        "@env//:absl",
    ],
)

module(
    name = "training",
    deps = [":gradient_order"],
)

module(
    name = "weight_products",
    deps = [
        ":pass",
        "//trainer/kernels:linear",
    ],
)
