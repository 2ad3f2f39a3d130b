load("//tools/build:rules.bzl", "module")

package(default_visibility = [
    "//cli:__pkg__",
    "//dataloader:__subpackages__",
    "//tests:__subpackages__",
])

module(
    name = "unicode",
    deps = [
        "@env//:absl",
        "@env//:utf8proc",
    ],
)

module(
    name = "line_reader",
    deps = [
        ":unicode",
        "//common:files",
        "@env//:zlib",
    ],
)

module(
    name = "corpus",
    deps = [
        ":line_reader",
        "//common:console",
        "//common:json",
    ],
)

module(
    name = "sentences",
    deps = [":unicode"],
)
