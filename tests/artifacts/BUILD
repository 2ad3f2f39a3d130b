load("//tools/build:rules.bzl", "unit_tests")

unit_tests(
    name = "artifacts",
    size = "small",
    srcs = glob([
        "*.cc",
        "*.h",
    ]),
    deps = [
        "//artifacts:checkpoint",
        "//artifacts:cost_model",
        "//artifacts:hf_config",
        "//artifacts:layout",
        "//artifacts:presets",
        "//artifacts:safetensors",
        "//tests:support",
    ],
)
