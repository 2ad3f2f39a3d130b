"""Exposes the libraries that tools/env/variant.sh has located as @env//:NAME."""

_VARIABLES = ["DROVER_PREFIX", "DROVER_TORCH", "DROVER_MPI", "DROVER_NCCL", "DROVER_NVCC"]

_EVERYONE = ["//visibility:public"]

# Only these packages may depend on LibTorch. Keeping it out of the others lets `drover` start
# instantly.
_TENSOR_CODE = ["@//%s:__subpackages__" % p for p in ["cluster/collective", "device", "optim", "tests", "tools", "trainer"]]

_PKG_CONFIG = {
    "absl": [
        "absl_check",
        "absl_cord",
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
    "codecs": ["-lbz2", "-llzma", "-lz", "-lzstd"],
    "crypto": ["-lcrypto"],
    "curl": ["-lcurl"],
    "httplib": ["-pthread"],
    "iconv": ["-liconv"],
    "json": [],
    "parquet": ["-lparquet", "-larrow"],
    "sentencepiece": ["-lsentencepiece", "-lsentencepiece_train"],
    "simdjson": ["-lsimdjson"],
    "simdutf": ["-lsimdutf"],
    "utf8proc": ["-lutf8proc"],
    "xxhash": ["-lxxhash"],
    "yaml": ["-lyaml-cpp"],
    "zip": ["-lzip"],
}

# `drover --version` lists these libraries. The keys are conda's package names.
_NAMED_PACKAGES = {
    "libabseil": "Abseil",
    "libcurl": "libcurl",
    "libgrpc": "gRPC",
    "libparquet": "Parquet",
    "libprotobuf": "Protocol Buffers",
    "libsentencepiece": "SentencePiece",
    "libutf8proc": "utf8proc",
}

def _library(name, folders, flags, visibility = _EVERYONE, **attributes):
    """Returns the BUILD text of a cc_library that links `flags`.

    Every library lists all `folders`, so that the run-time search order does not depend on the link
    order.
    """
    linkopts = ["-L" + folder for folder in folders] + ["-Wl,-rpath," + ":".join(folders)]
    linkopts += ["-Wl,--allow-shlib-undefined", "-Wl,--as-needed"]
    attributes.update(name = name, linkopts = linkopts + flags, visibility = visibility)
    headers = 'hdrs = glob(["%s/**"]), ' % attributes["includes"][0] if "includes" in attributes else ""
    return "cc_library(%s%s)\n" % (headers, ", ".join(["%s = %r" % item for item in attributes.items()]))

def _always_linked(flags):
    """Forces linking of libraries that register kernels on load, which --as-needed would drop."""
    return ["-Wl,--no-as-needed"] + flags + ["-Wl,--as-needed"]

def _words_printed(ctx, command, **environment):
    result = ctx.execute(command, environment = environment)
    if result.return_code != 0:
        fail("%s failed: %s" % (" ".join(command), result.stderr))
    return [word for word in result.stdout.strip().split(" ") if word]

def _link_headers(ctx, name, folder, entries):
    """Links only the named `entries`, because LibTorch also ships protobuf and oneDNN headers."""
    for entry in entries:
        if ctx.path(folder + "/" + entry).exists:
            ctx.symlink(folder + "/" + entry, name + "/" + entry)

def _find(ctx, folders, file):
    for folder in folders:
        if ctx.path(folder + "/" + file).exists:
            return folder
    fail("%s is in none of %s" % (file, ", ".join(folders)))

def _header_version(ctx, header, macros):
    """Reads a version from a header's `macros`, which works for a site's own library too."""
    lines = [[word for word in line.split(" ") if word] for line in ctx.read(header).splitlines()]
    values = {words[1]: words[2] for words in lines if len(words) > 2 and words[0] == "#define"}
    return ".".join([values[macro] for macro in macros])

def _versions(ctx, prefix, gpu):
    parts = ["MAJOR", "MINOR", "PATCH"]
    lines = [
        "LibTorch " + _header_version(ctx, "torch/torch/headeronly/version.h", ["TORCH_VERSION_" + part for part in parts]),
        "Open MPI " + _header_version(ctx, "mpi/mpi.h", ["OMPI_%s_VERSION" % part for part in ["MAJOR", "MINOR", "RELEASE"]]),
    ]
    if gpu:
        cuda = int(_header_version(ctx, "cuda/cuda_runtime_api.h", ["CUDART_VERSION"]))
        lines.append("CUDA %d.%d" % (cuda // 1000, cuda % 1000 // 10))
        lines.append("NCCL " + _header_version(ctx, "nccl/nccl.h", ["NCCL_" + part for part in parts]))
    for record in sorted([path.basename for path in ctx.path(prefix + "/conda-meta").readdir()]):
        words = record.rsplit("-", 2)
        if words[0] in _NAMED_PACKAGES:
            lines.append(_NAMED_PACKAGES[words[0]] + " " + words[1])
    return "\n".join(lines)

def _environment_impl(ctx):
    prefix, torch, mpi, nccl, nvcc = [ctx.os.environ.get(name) for name in _VARIABLES]
    if not prefix:
        fail("Run Bazel through tools/bazel, which installs and selects the environment.")

    mpi_headers = _find(ctx, _words_printed(ctx, [mpi + "/bin/mpicc", "--showme:incdirs"]), "mpi.h")
    mpi_folder = _find(ctx, _words_printed(ctx, [mpi + "/bin/mpicc", "--showme:libdirs"]), "libmpi.so")
    gpu_folders = []
    if nvcc:
        gpu_folders = [_find(ctx, [nccl + "/lib", nccl + "/lib64", nccl + "/lib/x86_64-linux-gnu"], "libnccl.so.2")]
    folders = [prefix + "/lib"] + gpu_folders + [torch + "/lib", mpi_folder] + ([nvcc + "/lib"] if nvcc else [])

    rules = [_library(name, folders, flags) for name, flags in _PLAIN.items()]
    for name, packages in _PKG_CONFIG.items():
        command = [prefix + "/bin/pkg-config", "--libs-only-l"] + packages
        rules.append(_library(name, folders, _words_printed(ctx, command, PKG_CONFIG_PATH = prefix + "/lib/pkgconfig")))

    _link_headers(ctx, "torch", torch + "/include", ["ATen", "c10", "caffe2", "fmt", "torch"])
    _link_headers(ctx, "mpi", mpi_headers, ["mpi.h", "mpi_portable_platform.h"])
    rules += [
        _library("torch", folders, _always_linked(["-lomp", "-ltorch_cpu", "-lc10"]), _TENSOR_CODE, includes = ["torch"]),
        _library("openmp", folders, ["-lomp"], _TENSOR_CODE),
        _library("onednn", folders, ["-ldnnl"], _TENSOR_CODE),
        _library("mpi", folders, ["-lmpi"], _TENSOR_CODE, includes = ["mpi"], defines = ["OMPI_SKIP_MPICXX"]),
    ]
    if nvcc:
        ctx.symlink(nvcc + "/targets/x86_64-linux/include", "cuda")
        _link_headers(ctx, "nccl", nccl + "/include", ["nccl.h"])
        rules += [
            _library("cudart", folders, ["-lcudart", "-ldl"], _TENSOR_CODE, includes = ["cuda"]),
            _library("cuda", folders, _always_linked(["-ltorch_cuda", "-lc10_cuda"]), _TENSOR_CODE, deps = [":cudart", ":torch"]),
            _library("nccl_header", folders, [], _TENSOR_CODE, includes = ["nccl"], deps = [":cudart"]),
            _library("nccl", folders, ["-l:libnccl.so.2"], _TENSOR_CODE, deps = [":nccl_header"]),
        ]

    for folder in ctx.path(prefix + "/lib").readdir():
        plotly = folder.get_child("site-packages", "plotly", "package_data", "plotly.min.js")
        if plotly.exists and not ctx.path("plotly.min.js").exists:
            ctx.symlink(plotly, "plotly.min.js")
    ctx.file("versions.txt", _versions(ctx, prefix, gpu = bool(nvcc)))
    rules.append('exports_files(["plotly.min.js", "versions.txt"])\n')

    ctx.file("BUILD", "".join(rules))
    ctx.file("paths.bzl", "PREFIX = %r\nMPI_PREFIX = %r\nNVCC_PREFIX = %r\n" % (prefix, mpi, nvcc))

environment = repository_rule(implementation = _environment_impl, environ = _VARIABLES)
