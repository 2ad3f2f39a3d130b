load("//tools/build:rules.bzl", "module", "proto")

package(default_visibility = ["//visibility:public"])

module(
    name = "status",
    deps = [
        ":console",
        "@env//:absl",
    ],
)

module(
    name = "checksum",
    deps = [
        "@env//:absl",
        "@env//:xxhash",
    ],
)

module(
    name = "files",
    deps = [
        ":checksum",
        ":status",
    ],
)

module(
    name = "staged_folder",
    deps = [
        ":files",
        ":signal_cleanup",
    ],
)

module(
    name = "privacy",
    deps = [":files"],
)

module(name = "random")

module(name = "ranges")

module(name = "stopwatch")

module(
    name = "host",
    deps = [
        ":files",
        ":ranges",
    ],
)

module(
    name = "console",
    deps = [
        ":background_writer",
        "@env//:absl",
    ],
)

module(
    name = "json",
    deps = [
        ":files",
        ":json_parser",
        "@env//:json",
    ],
)

module(
    name = "manifest_io",
    deps = [
        ":files",
        "@env//:protobuf",
    ],
)

proto(
    name = "job_proto",
    src = "job.proto",
)

module(
    name = "job_values",
    deps = [
        ":job_proto",
        ":status",
    ],
)

module(
    name = "job_file",
    deps = [
        ":files",
        ":job_values",
        ":yaml_parser",
        "@env//:yaml",
    ],
)

module(
    name = "phases",
    deps = [":job_proto"],
)

module(
    name = "ledger",
    deps = [":files"],
)

module(
    name = "run_dir",
    deps = [
        ":files",
        ":ledger",
    ],
)

module(name = "tensor_spec")

module(name = "simd")

module(name = "floats")

module(
    name = "heads",
    deps = [":job_proto"],
)

module(name = "signal_cleanup")

module(
    name = "tls",
    deps = [
        ":status",
        "@env//:absl",
        "@env//:crypto",
    ],
)

module(
    name = "json_parser",
    deps = [
        ":status",
        "@env//:json",
    ],
)

module(
    name = "yaml_parser",
    deps = [
        ":status",
        "@env//:absl",
        "@env//:yaml",
    ],
)

module(
    name = "background_writer",
    deps = ["@env//:absl"],
)

module(
    name = "out_of_memory",
)
