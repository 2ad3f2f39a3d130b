load("@env//:paths.bzl", "MPI_PREFIX", "PREFIX")
load("//tools/build:rules.bzl", "if_cuda", "module")

package(default_visibility = [
    "//cli:__pkg__",
    "//coordinator:__subpackages__",
    "//tests:__subpackages__",
    "//trainer:__pkg__",
])

module(
    name = "process",
    deps = [
        "//common:host",
        "//common:stopwatch",
    ],
)

module(name = "signals")

module(
    name = "installation",
    local_defines = [
        "DROVER_PREFIX='\"%s\"'" % PREFIX,
        "DROVER_MPI_PREFIX='\"%s\"'" % MPI_PREFIX,
    ] + if_cuda(
        ["DROVER_IS_CUDA_BUILD=true"],
        otherwise = ["DROVER_IS_CUDA_BUILD=false"],
    ),
    deps = ["//common:files"],
)

module(
    name = "pulse",
    deps = [
        ":process",
    ],
)

module(
    name = "slurm",
    deps = [
        ":process",
    ],
)

module(
    name = "batch_script",
    deps = [
        ":process",
    ],
)

module(
    name = "launcher",
    deps = [
        ":installation",
        ":slurm",
    ],
)
