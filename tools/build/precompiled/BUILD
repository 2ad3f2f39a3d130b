load(":rules.bzl", "UNOPTIMISED_COPTS", "precompiled_header")

package(default_visibility = ["//visibility:public"])

precompiled_header(name = "optimised")

precompiled_header(
    name = "unoptimised",
    copts = UNOPTIMISED_COPTS,
)

precompiled_header(
    name = "tensors",
    torch = "@env//:torch",
)
