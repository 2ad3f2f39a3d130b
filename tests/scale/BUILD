load("@rules_cc//cc:defs.bzl", "cc_binary")

cc_binary(
    name = "simulated_workers",
    srcs = ["simulated_workers.cc"],
    deps = [
        "//common:json",
        "//common:manifest_io",
        "//common:phases",
        "//common:run_dir",
        "//dataloader:dataset",
        "//dataloader:order",
        "//trainer:link",
        "@env//:absl",
    ],
)

cc_binary(
    name = "loader_speed",
    srcs = ["loader_speed.cc"],
    deps = [
        "//common:stopwatch",
        "//dataloader:batch",
        "//dataloader:example_builder",
    ],
)

cc_binary(
    name = "product_speed",
    srcs = ["product_speed.cc"],
    deps = [
        "//common:random",
        "//common:stopwatch",
        "//trainer/kernels/product",
        "@env//:absl",
        "@env//:onednn",
        "@env//:openmp",
    ],
)
