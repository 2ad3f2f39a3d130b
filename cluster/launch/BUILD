load("@env//:paths.bzl", "MPI_PREFIX", "PREFIX")
load("//tools/build:rules.bzl", "if_cuda", "library", "sources")

package(default_visibility = [
    "//cli:__subpackages__",
    "//cluster:__subpackages__",
    "//coordinator:__subpackages__",
    "//tests:__subpackages__",
    "//tools:__subpackages__",
    "//trainer:__subpackages__",
])

library(
    name = "launch",
    srcs = sources(exclude = [
        "installation.*",
        "loopback_bind.cc",
    ]),
    deps = [
        ":installation",
        ":loopback_library",
        "//cluster/slurm",
        "//common",
        "@env//:absl",
    ],
)

library(
    name = "installation",
    srcs = [
        "installation.cc",
        "installation.h",
    ],
    local_defines = [
        "DROVER_PREFIX='\"%s\"'" % PREFIX,
        "DROVER_MPI_PREFIX='\"%s\"'" % MPI_PREFIX,
    ] + if_cuda(
        ["DROVER_IS_CUDA_BUILD=true"],
        otherwise = ["DROVER_IS_CUDA_BUILD=false"],
    ),
    deps = [
        "//common",
        "@env//:absl",
    ],
)

# The library is built without the sanitizers of any config, because mpirun has to load it.
genrule(
    name = "loopback_library_header",
    srcs = ["loopback_bind.cc"],
    outs = ["loopback_library.h"],
    cmd = " && ".join([
        PREFIX + "/bin/x86_64-conda-linux-gnu-gcc -std=c++20 -Wall -Werror -Os -s -shared -fPIC $< -o $@.so",
        "echo 'inline constexpr unsigned char kLoopbackLibrary[] = {' >$@",
        "od -An -v -tu1 $@.so | sed 's/[0-9][0-9]*/&,/g' >>$@",
        "echo '};' >>$@",
        "rm $@.so",
    ]),
    tags = ["generated"],
)

library(
    name = "loopback_library",
    srcs = ["loopback_library.h"],
)
