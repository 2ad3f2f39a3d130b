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

# The library is built without the sanitizers of any config, because mpirun has to load it.
genrule(
    name = "loopback_library",
    srcs = ["loopback_bind.cc"],
    outs = ["loopback_library.h"],
    cmd = " && ".join([
        PREFIX + "/bin/x86_64-conda-linux-gnu-gcc -std=c++20 -Wall -Werror -Os -s -shared -fPIC $< -o $@.so",
        "echo 'inline constexpr unsigned char kLoopbackLibrary[] = {' >$@",
        "od -An -v -tu1 $@.so | sed 's/[0-9][0-9]*/&,/g' >>$@",
        "echo '};' >>$@",
        "rm $@.so",
    ]),
)

module(
    name = "loopback",
    hdrs = ["loopback_library.h"],
    deps = [
        "//common:files",
        "//common:host",
        "//common:status",
    ],
)

module(
    name = "launcher",
    deps = [
        ":installation",
        ":loopback",
        ":slurm",
    ],
)
