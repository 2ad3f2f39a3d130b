load("//tools/build:rules.bzl", "embedded_text")

package(default_visibility = ["//cli:__pkg__"])

embedded_text(
    name = "demo_yaml",
    src = "demo.yaml",
    symbol = "kDemoJob",
)
