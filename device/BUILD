load("//tools/build:rules.bzl", "if_cuda", "module")

package(default_visibility = [
    "//optim:__pkg__",
    "//tests:__subpackages__",
    "//trainer:__subpackages__",
])

module(name = "dry_run")

module(
    name = "grid",
    hdrs = [
        "launch.cuh",
        "matrix.h",
    ],
    deps = [
        ":dry_run",
        "//common:floats",
        "//common:ranges",
    ],
)

module(
    name = "emulator",
    deps = [
        ":grid",
        "//common:random",
        "@env//:absl",
    ],
)

module(
    name = "launch",
    defines = if_cuda(["DROVER_CUDA"]),
    deps = [
        ":emulator",
        "@env//:torch",
    ] + if_cuda(["@env//:cuda"]),
)
