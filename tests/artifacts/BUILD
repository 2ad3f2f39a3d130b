load("@rules_cc//cc:defs.bzl", "cc_test")

cc_test(
    name = "artifacts",
    size = "small",
    srcs = glob([
        "*.cc",
        "*.h",
    ]),
    deps = [
        "//artifacts:checkpoint",
        "//artifacts:hf_config",
        "//artifacts:layout",
        "//artifacts:presets",
        "//artifacts:safetensors",
        "//tests:support",
    ],
)
