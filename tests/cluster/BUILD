load("//tools/build:rules.bzl", "unit_tests")

unit_tests(
    name = "cluster",
    size = "small",
    srcs = [
        "launch_test.cc",
        "traffic_test.cc",
    ],
    deps = [
        "//cluster/collective:traffic",
        "//cluster/launch:batch_script",
        "//cluster/launch:launcher",
        "//cluster/launch:slurm",
        "//common:host",
        "//tests:support",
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
        "//tests:support",
    ],
)
