load("//tools/build:rules.bzl", "library", "proto", "sources")

package(default_visibility = [
    "//cli:__subpackages__",
    "//dataloader:__subpackages__",
    "//tests:__subpackages__",
    "//tools:__subpackages__",
    "//trainer:__subpackages__",
])

library(
    name = "formats",
    srcs = sources(exclude = ["parquet_main.cc"]),
    deps = [
        ":summary_proto",
        "//common",
        "//dataloader/io",
        "//dataloader/text",
        "@env//:absl",
        "@env//:simdjson",
    ],
)

# A program of its own, which keeps Arrow out of the others.
library(
    name = "parquet_main",
    srcs = ["parquet_main.cc"],
    copts = [],
    visibility = ["//:__pkg__"],
    deps = ["@env//:parquet"],
)

proto(
    name = "summary_proto",
    src = "summary.proto",
)
