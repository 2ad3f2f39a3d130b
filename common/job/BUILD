load("//tools/build:rules.bzl", "library", "proto", "sources")

package(default_visibility = ["//visibility:public"])

library(
    name = "job",
    srcs = sources(),
    deps = [
        ":job_proto",
        "//common",
        "@env//:absl",
        "@env//:yaml",
    ],
)

proto(
    name = "job_proto",
    src = "job.proto",
)
