load("//tools/build:rules.bzl", "module")

package(default_visibility = ["//artifacts:__subpackages__"])

module(
    name = "http",
    visibility = [
        "//artifacts:__subpackages__",
        "//tests:__subpackages__",
    ],
    deps = [
        "//common:host",
        "//common:status",
        "@env//:curl",
    ],
)

module(
    name = "download",
    deps = [
        ":http",
        "//common:console",
        "//common:files",
        "//common:stopwatch",
        "@env//:crypto",
    ],
)

module(
    name = "hub",
    visibility = [
        "//cli:__pkg__",
        "//tests:__subpackages__",
    ],
    deps = [
        ":download",
        "//artifacts:hf_config",
        "//artifacts:hf_weights",
    ],
)
