load("//tools/build:rules.bzl", "embedded_files")

package(default_visibility = ["//cli:__subpackages__"])

embedded_files(
    name = "recipes",
    srcs = glob(["*.yaml"]),
    function = "RecipeFile",
)
