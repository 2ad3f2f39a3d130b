load("@rules_cc//cc:defs.bzl", "cc_test")
load("//tools/build:rules.bzl", "module", "unit_tests")

_ONE_HOST = {
    "HOME": "/nonexistent",  # Open MPI needs one, to look for settings in.
    "OMPI_MCA_btl": "self,sm",
    "OMPI_MCA_pml": "ob1",
}

module(
    name = "tiny_model",
    testonly = True,
    hdrs = [
        "tensors.h",
        "the_world.h",
    ],
    deps = [
        "//cluster/collective:world",
        "//tests:support",
        "//trainer:weights",
        "//trainer/objective:pretraining",
    ],
)

unit_tests(
    name = "trainer",
    srcs = [
        "budgets_test.cc",
        "micro_batch_test.cc",
        "model_test.cc",
    ],
    deps = [
        ":tiny_model",
        "//tests/scale:step_counts",
        "//trainer:micro_batch_trial",
        "//trainer/objective:distillation",
        "//trainer/objective:tally",
    ],
)

# On a GPU too, if the CUDA build finds one.
unit_tests(
    name = "devices",
    srcs = [
        "forms.h",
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
        ":tiny_model",
        "//artifacts:presets",
        "//trainer:saver",
        "//trainer/checks:training_check",
        "//trainer/kernels:device",
        "//trainer/objective:distillation",
        "//trainer/objective:fine_tuning",
    ],
)

cc_test(
    name = "ranks",
    srcs = ["ranks_test.cc"],
    copts = ["-fopenmp"],
    env = _ONE_HOST,
    deps = [
        ":tiny_model",
        "//cluster/collective:pair_probe",
        "//trainer",
    ],
)

unit_tests(
    name = "product",
    size = "small",
    srcs = ["product_test.cc"],
    deps = [
        "//common:random",
        "//trainer/kernels/product",
        "@env//:gtest",
    ],
)
