load("//tools/build:rules.bzl", "library", "sources")

package(default_visibility = ["//visibility:public"])

library(
    name = "common",
    srcs = sources(exclude = [
        "floats.h",
        "ranges.h",
    ]),
    deps = [
        ":floats",
        "@env//:absl",
        "@env//:crypto",
        "@env//:json",
        "@env//:protobuf",
        "@env//:xxhash",
        "@env//:yaml",
    ],
)

# What GPU kernels include, apart so that nvcc does not run again when the rest changes.
library(
    name = "floats",
    srcs = [
        "floats.h",
        "ranges.h",
    ],
)
