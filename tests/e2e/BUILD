load("@rules_cc//cc:defs.bzl", "cc_binary")

cc_binary(
    name = "write_parquet",
    testonly = True,
    srcs = ["write_parquet.cc"],
    deps = ["@env//:parquet"],
)

cc_binary(
    name = "node_faults.so",
    testonly = True,
    srcs = ["node_faults.cc"],
    linkshared = True,
    deps = ["@env//:mpi"],
)
