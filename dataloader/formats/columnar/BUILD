load("//tools/build:rules.bzl", "library", "sources")

# The program drover-parquet, which keeps Arrow out of the others.
library(
    name = "columnar",
    srcs = sources(),
    copts = [],
    visibility = ["//:__pkg__"],
    deps = ["@env//:parquet"],
)
