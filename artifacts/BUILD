load("//tools/build:rules.bzl", "module", "proto")

package(default_visibility = [
    "//artifacts:__subpackages__",
    "//cli:__pkg__",
    "//coordinator:__subpackages__",
    "//tests:__subpackages__",
    "//trainer:__subpackages__",
])

module(
    name = "presets",
    deps = ["//common:job_proto"],
)

module(
    name = "layout",
    deps = [
        "//common:heads",
        "//common:job_proto",
        "//common:ranges",
        "//common:tensor_spec",
    ],
)

module(
    name = "cost_model",
    deps = [":layout"],
)

module(
    name = "safetensors",
    deps = [
        ":stored_tensor",
        "//common:json",
        "//common:json_parser",
        "//common:ranges",
        "//common:tensor_spec",
    ],
)

proto(
    name = "checkpoint_proto",
    src = "checkpoint.proto",
    deps = ["//common:job_proto"],
)

module(
    name = "checkpoint",
    deps = [
        ":checkpoint_proto",
        ":last_save",
        ":layout",
        ":rollbacks",
        ":safetensors",
        "//common:console",
        "//common:manifest_io",
        "//common:phases",
        "//common:run_dir",
    ],
)

module(
    name = "hf_names",
    deps = [
        ":layout",
        "@env//:absl",
    ],
)

module(
    name = "hf_config",
    deps = [
        ":hf_head",
        ":hf_names",
        ":presets",
        "//common:job_values",
        "//common:json",
    ],
)

module(
    name = "stored_model",
    deps = [
        ":checkpoint",
        ":hf_config",
        ":hf_weights",
    ],
)

module(
    name = "rollbacks",
    deps = [
        ":checkpoint_proto",
        "//common:manifest_io",
        "//common:run_dir",
    ],
)

module(name = "gpus")

module(
    name = "stored_tensor",
    deps = ["//common:floats"],
)

module(
    name = "pickle",
    deps = ["//common:status"],
)

module(
    name = "torch_file",
    deps = [
        ":pickle",
        ":stored_tensor",
        "//common:files",
        "//common:tensor_spec",
        "@env//:zip",
    ],
)

module(
    name = "hf_weights",
    deps = [
        ":hf_names",
        ":safetensors",
        ":torch_file",
        "//common:job_values",
    ],
)

module(
    name = "pinned_weights",
    deps = [
        ":stored_model",
        "//common:manifest_io",
    ],
)

module(
    name = "student",
    deps = [
        ":layout",
        "@env//:absl",
    ],
)

module(
    name = "hf_head",
    deps = [
        "//common:heads",
        "//common:json",
    ],
)

module(
    name = "last_save",
    deps = [":rollbacks"],
)

module(
    name = "trained_length",
    deps = [
        ":pinned_weights",
        ":student",
    ],
)
