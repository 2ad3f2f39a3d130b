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
