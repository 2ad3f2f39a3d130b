load("//tools/build:rules.bzl", "if_cuda", "module")

package(default_visibility = [
    "//optim:__pkg__",
    "//tests:__subpackages__",
    "//trainer:__subpackages__",
])

module(
    name = "grid",
    hdrs = [
        "launch.cuh",
        "matrix.h",
    ],
    deps = [
        "//common:floats",
        "//common:ranges",
    ],
)

module(
    name = "host_team",
    deps = [
        ":grid",
        "@env//:absl",
    ],
)

module(
    name = "launch",
    defines = if_cuda(["DROVER_CUDA"]),
    deps = [
        ":host_team",
        "@env//:torch",
    ] + if_cuda(["@env//:cuda"]),
)
