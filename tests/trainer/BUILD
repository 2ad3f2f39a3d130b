load("@rules_cc//cc:defs.bzl", "cc_test")
load("//tools/build:rules.bzl", "module")

module(
    name = "tiny_model",
    testonly = True,
    deps = [
        "//tests:support",
        "//trainer:weights",
        "//trainer/objective:pretraining",
    ],
)

cc_test(
    name = "trainer",
    srcs = [
        "kernels_test.cc",
        "model_test.cc",
        "tensors.h",
    ],
    deps = [
        ":tiny_model",
        "//trainer/objective:distillation",
    ],
)

cc_test(
    name = "ranks",
    srcs = ["ranks_test.cc"],
    copts = ["-fopenmp"],
    env = {
        "HOME": "/nonexistent",  # Open MPI needs one, to look for settings in.
        "OMPI_MCA_btl": "self,sm",
        "OMPI_MCA_pml": "ob1",
    },
    deps = [
        ":tiny_model",
        "//trainer",
    ],
)
