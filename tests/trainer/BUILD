load("//tools/build:rules.bzl", "library", "sources", "unit_tests")

_ONE_HOST = {
    "HOME": "/nonexistent",  # Open MPI needs one, to look for settings in.
    "OMPI_MCA_btl": "self,sm",
    "OMPI_MCA_pml": "ob1",
}

unit_tests(
    name = "trainer",
    srcs = sources(exclude = [
        "backends.h",
        "kernels_test.cc",
        "objectives_test.cc",
        "ranks_test.cc",
        "step_test.cc",
        "tensors.h",
        "test_world.h",
        "tiny_model.h",
    ]),
    deps = [
        ":support",
        "//artifacts",
        "//common",
        "//dataloader/task",
        "//dataloader/tokenizer",
        "//tests:support",
        "//tools/benchmarks/programs:step_counts",
        "//trainer",
        "//trainer/kernels/gemm",
        "//trainer/objective",
        "//trainer/tasks",
        "@env//:gtest",
        "@env//:torch",
    ],
)

library(
    name = "support",
    testonly = True,
    srcs = [
        "tensors.h",
        "test_world.h",
        "tiny_model.h",
    ],
    deps = [
        "//cluster/collective",
        "//tests:support",
        "//trainer:weights",
        "//trainer/objective",
        "@env//:gtest",
        "@env//:torch",
    ],
)

# On a GPU too, if the CUDA build finds one.
unit_tests(
    name = "devices",
    srcs = [
        "backends.h",
        "kernels_test.cc",
        "objectives_test.cc",
        "step_test.cc",
    ],
    env = _ONE_HOST,
    env_inherit = [
        "CUDA_VISIBLE_DEVICES",
        "LD_LIBRARY_PATH",
    ],
    deps = [
        ":support",
        "//artifacts/checkpoint",
        "//artifacts/families",
        "//common/job",
        "//device",
        "//tests:support",
        "//trainer",
        "//trainer/checks",
        "//trainer/kernels",
        "//trainer/objective",
        "//trainer/tasks",
        "@env//:gtest",
        "@env//:torch",
    ],
)

unit_tests(
    name = "ranks",
    srcs = ["ranks_test.cc"],
    copts = ["-fopenmp"],
    env = _ONE_HOST,
    deps = [
        ":support",
        "//cluster/collective",
        "//optim",
        "//trainer",
        "@env//:gtest",
        "@env//:torch",
    ],
)
