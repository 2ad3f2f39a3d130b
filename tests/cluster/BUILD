load("//tools/build:rules.bzl", "sources", "unit_tests")

unit_tests(
    name = "cluster",
    size = "small",
    srcs = sources(exclude = [
        "communicator_test.cc",
        "nccl_stand_in.*",
    ]),
    deps = [
        "//cluster/collective:traffic",
        "//cluster/launch",
        "//cluster/slurm",
        "//common",
        "//tests:support",
        "@env//:absl",
        "@env//:gtest",
    ],
)

# It needs NCCL's header, and so the CUDA build.
unit_tests(
    name = "communicator",
    size = "small",
    srcs = [
        "communicator_test.cc",
        "nccl_stand_in.cc",
        "nccl_stand_in.h",
    ],
    tags = ["manual"],
    deps = [
        "//cluster/collective:communicator",
        "//common",
        "//tests:support",
        "@env//:gtest",
    ],
)
