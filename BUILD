load("@rules_cc//cc:defs.bzl", "cc_binary")

exports_files([".clang-tidy"])

# The command and the coordinator. It does not link LibTorch.
cc_binary(
    name = "drover",
    deps = ["//cli:main"],
)

cc_binary(
    name = "drover-worker",
    deps = ["//trainer:main"],
)

cc_binary(
    name = "drover-parquet",
    deps = ["//dataloader/text:parquet_main"],
)
