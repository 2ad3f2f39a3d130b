load("//tools/build:rules.bzl", "embedded_files", "module")
load("//tools/build/precompiled:rules.bzl", "UNOPTIMISED_COPTS")

package(default_visibility = [
    "//cli:__pkg__",
    "//coordinator:__pkg__",
    "//tests:__subpackages__",
])

embedded_files(
    name = "web",
    srcs = glob(
        ["web/*"],
        exclude = [
            "web/*.json",
            "web/*.ts",
        ],
    ) + ["@env//:plotly.min.js"],
    function = "WebFile",
)

module(
    name = "line_follower",
    deps = [
        "//common:files",
    ],
)

module(
    name = "curves",
    deps = [
        ":line_follower",
        "//common:json",
        "//common:ranges",
        "@env//:simdjson",
    ],
)

module(
    name = "warnings",
    deps = [
        ":curves",
        "//artifacts:cost_model",
        "//common:console",
        "//common:job_proto",
        "//coordinator:outlook",
        "//coordinator:records",
        "//coordinator:run_status",
    ],
)

module(
    name = "run_view",
    deps = [
        ":curves",
        ":warnings",
        "//artifacts:checkpoint",
        "//artifacts:cost_model",
        "//common:job_file",
        "//common:job_proto",
        "//common:manifest_io",
        "//common:phases",
        "//coordinator:outlook",
        "//coordinator:status_follower",
        "//coordinator:timesheet",
        "//coordinator:wall_clock",
    ],
)

module(
    name = "prometheus",
    deps = [
        "//common:json",
    ],
)

module(
    name = "http_server",
    copts = UNOPTIMISED_COPTS,
    deps = [
        "//common:status",
        "//common:stopwatch",
        "//coordinator:listener",
        "@env//:httplib",
    ],
)

module(
    name = "access",
    deps = [
        "//cluster/launch:batch_script",
        "//common:host",
        "//common:run_dir",
    ],
)

module(
    name = "routes",
    deps = [
        ":access",
        ":http_server",
        ":prometheus",
        ":run_view",
        ":web",
        "//cluster/launch:slurm",
        "//common:host",
        "//common:run_dir",
        "//coordinator:orders",
        "//coordinator:run_status",
    ],
)

module(
    name = "dashboard",
    deps = [
        ":access",
        ":http_server",
        ":routes",
        "//common:host",
        "//common:run_dir",
    ],
)
