load("//tools/build:rules.bzl", "embedded_files", "library", "sources")

package(default_visibility = [
    "//cli:__subpackages__",
    "//tests:__subpackages__",
])

library(
    name = "flags",
    srcs = sources(),
    deps = [
        ":library_versions",
        "//artifacts/hf/hub",
        "//cluster/launch:installation",
        "//common",
        "//common/job",
        "//common/job:job_proto",
        "//configs:recipes",
        "//dataloader/formats",
        "//dataloader/io",
        "//dataloader/task",
        "//dataloader/text",
        "//dataloader/tokenizer",
        "@env//:absl",
        "@env//:cli11",
    ],
)

embedded_files(
    name = "library_versions",
    srcs = ["@env//:versions.txt"],
    function = "LibraryVersions",
)
