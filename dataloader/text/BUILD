load("@rules_cc//cc:defs.bzl", "cc_library")
load("//tools/build:rules.bzl", "module", "proto")

package(default_visibility = [
    "//:__pkg__",
    "//cli:__pkg__",
    "//dataloader:__subpackages__",
    "//tests:__subpackages__",
    "//trainer/scoring:__pkg__",
])

cc_library(
    name = "parquet_main",
    srcs = ["parquet_main.cc"],
    deps = ["@env//:parquet"],
)

proto(
    name = "summary_proto",
    src = "summary.proto",
)

module(name = "read_options")

module(
    name = "unicode",
    deps = [
        "@env//:absl",
        "@env//:utf8proc",
    ],
)

module(
    name = "scripts",
    deps = [":unicode"],
)

module(
    name = "sentences",
    deps = [":unicode"],
)

module(
    name = "byte_source",
    deps = ["//common:status"],
)

module(
    name = "compression",
    deps = [
        ":byte_source",
        "@env//:codecs",
    ],
)

module(
    name = "encoding",
    deps = [
        ":byte_source",
        ":unicode",
        "@env//:iconv",
    ],
)

module(
    name = "line_reader",
    deps = [
        ":byte_source",
        ":unicode",
    ],
)

module(
    name = "documents",
    deps = [
        ":line_reader",
        ":rejections",
    ],
)

module(
    name = "text_field",
    deps = [
        ":unicode",
        "//common:console",
        "//common:status",
    ],
)

module(
    name = "prose",
    deps = [
        ":documents",
        ":scripts",
    ],
)

module(
    name = "dialect",
    deps = [
        ":rows",
        ":text_field",
    ],
)

module(
    name = "table",
    deps = [
        ":dialect",
        ":documents",
        ":rows",
        ":text_field",
    ],
)

module(
    name = "json_record",
    deps = [
        ":documents",
        ":json_stream",
        ":text_field",
        "@env//:simdjson",
    ],
)

module(
    name = "json_stream",
    deps = [
        ":line_reader",
        ":rejections",
        "//common:json_parser",
    ],
)

module(
    name = "parquet",
    deps = [
        ":json_record",
        "//common:files",
    ],
)

module(
    name = "layout",
    deps = [
        ":dialect",
        ":prose",
        ":sentences",
    ],
)

module(
    name = "text_file",
    deps = [
        ":compression",
        ":dialect",
        ":encoding",
        ":json_record",
        ":layout",
        ":parquet",
        ":prose",
        ":table",
    ],
)

module(
    name = "corpus",
    deps = [
        ":split_names",
        ":text_file",
        "//common:console",
        "//common:privacy",
        "//common:stopwatch",
    ],
)

module(
    name = "rejections",
    deps = [
        ":read_options",
        ":summary_proto",
        "//common:status",
    ],
)

module(
    name = "rows",
    deps = [
        ":line_reader",
        ":rejections",
    ],
)

module(
    name = "records",
    deps = [
        ":dialect",
        ":parquet",
        ":rows",
        ":text_file",
        "//common:json",
    ],
)

module(
    name = "split_names",
    deps = ["//common:files"],
)
