config_setting(
    name = "cuda",
    define_values = {"device": "cuda"},
    visibility = ["//visibility:public"],
)
