"""Exposes the libraries of the conda environment as @env//:NAME."""

_EVERYONE = ["//visibility:public"]

# Keeping LibTorch out of the other folders lets `drover` start instantly.
_TENSOR_CODE = ["@//%s:__subpackages__" % p for p in ["cluster/collective", "optim", "tests", "trainer"]]

_PKG_CONFIG = {
    "absl": [
        "absl_check",
        "absl_crc32c",
        "absl_flat_hash_map",
        "absl_flat_hash_set",
        "absl_statusor",
        "absl_str_format",
        "absl_strings",
        "absl_synchronization",
        "absl_time",
    ],
    "grpc": ["grpc++"],
    "gtest": ["gmock_main"],
    "protobuf": ["protobuf"],
}

_PLAIN = {
    "cli11": [],
    "crypto": ["-lcrypto"],
    "curl": ["-lcurl"],
    "httplib": ["-pthread"],
    "json": [],
    "sentencepiece": ["-lsentencepiece", "-lsentencepiece_train"],
    "simdjson": ["-lsimdjson"],
    "utf8proc": ["-lutf8proc"],
    "xxhash": ["-lxxhash"],
    "yaml": ["-lyaml-cpp"],
    "zip": ["-lzip"],
    "zlib": ["-lz"],
}

def _library(name, prefix, flags, visibility = _EVERYONE, **attributes):
    lib = prefix + "/lib"
    linkopts = ["-L" + lib, "-Wl,-rpath," + lib, "-Wl,--allow-shlib-undefined", "-Wl,--as-needed"]
    attributes.update(name = name, linkopts = linkopts + flags, visibility = visibility)
    return "cc_library(%s)\n" % ", ".join(["%s = %r" % item for item in attributes.items()])

def _always_linked(flags):
    """For libraries that register kernels when loaded, which the linker cannot see."""
    return ["-Wl,--no-as-needed"] + flags + ["-Wl,--as-needed"]

def _pkg_config(ctx, prefix, packages):
    result = ctx.execute(
        [prefix + "/bin/pkg-config", "--libs-only-l"] + packages,
        environment = {"PKG_CONFIG_PATH": prefix + "/lib/pkgconfig"},
    )
    if result.return_code != 0:
        fail("pkg-config failed for %s: %s" % (packages, result.stderr))
    return [flag for flag in result.stdout.strip().split(" ") if flag]

def _environment_impl(ctx):
    prefix = ctx.os.environ.get("DROVER_PREFIX")
    if not prefix:
        fail("Run Bazel through tools/bazel, which installs and selects the environment.")

    rules = [_library(n, prefix, _pkg_config(ctx, prefix, p)) for n, p in _PKG_CONFIG.items()]
    rules += [_library(name, prefix, flags) for name, flags in _PLAIN.items()]
    rules += [
        _library("torch", prefix, _always_linked(["-ltorch_cpu", "-lc10", "-lomp"]), _TENSOR_CODE),
        _library("onednn", prefix, ["-ldnnl"], _TENSOR_CODE),
        _library("mpi", prefix, ["-lmpi"], _TENSOR_CODE, defines = ["OMPI_SKIP_MPICXX"]),
    ]

    toolkit = ctx.path(prefix + "/targets/x86_64-linux/include")
    if toolkit.get_child("cuda_runtime.h").exists:
        ctx.symlink(toolkit, "cuda")
        rules.append('CUDA_HEADERS = glob(["cuda/**"])\n')
        rules.append(_library(
            "cuda",
            prefix,
            _always_linked(["-ltorch_cuda", "-lc10_cuda"]) + ["-lcudart", "-lnccl"],
            _TENSOR_CODE,
            includes = ["cuda"],
            deps = [":torch"],
        ).replace("(", "(hdrs = CUDA_HEADERS, ", 1))

    for folder in ctx.path(prefix + "/lib").readdir():
        plotly = folder.get_child("site-packages", "plotly", "package_data", "plotly.min.js")
        if plotly.exists and not ctx.path("plotly.min.js").exists:
            ctx.symlink(plotly, "plotly.min.js")
    rules.append('exports_files(["plotly.min.js"])\n')

    ctx.file("BUILD", "".join(rules))
    ctx.file("paths.bzl", "PREFIX = %r\n" % prefix)

environment = repository_rule(implementation = _environment_impl, environ = ["DROVER_PREFIX"])
