load("@rules_cc//cc:defs.bzl", "cc_binary")

exports_files([".clang-tidy"])

# The command and the coordinator. It does not link LibTorch.
cc_binary(
    name = "drover",
    deps = ["//cli"],
)

cc_binary(
    name = "drover-worker",
    deps = ["//trainer/commands"],
)

cc_binary(
    name = "drover-parquet",
    deps = ["//dataloader/formats/columnar"],
)
