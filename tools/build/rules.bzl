"""Defines the macros that Drover's BUILD files use to declare targets."""

load("@env//:paths.bzl", "NVCC_PREFIX", "PREFIX")
load("@rules_cc//cc:defs.bzl", "cc_library", "cc_test")
load("//tools/build/precompiled:rules.bzl", "choose_precompiled_header")
load(":unity.bzl", "unity_source")

# These flags are for code that needs vectorised loops or at::parallel_for. They never reorder
# arithmetic or assume that values are finite.
KERNEL_COPTS = ["-O3", "-fopenmp", "-fno-math-errno", "-fno-trapping-math"]

def if_cuda(cuda, otherwise = []):
    return select({"//tools/build:cuda": cuda, "//conditions:default": otherwise})

def _is_worth_optimising():
    # All of the product is optimised, since the linker may pick any file's copy of a template.
    return native.package_name().split("/")[0] not in ["tests", "tools"]

def sources(exclude = []):
    """Returns the folder's C++ sources and headers, for a target's `srcs`."""
    return native.glob(["*.cc", "*.h"], exclude = exclude)

def _compile(rule, name, srcs, private_deps, deps, copts, **kwargs):
    """Declares a C++ `rule` as a unity build.

    Args:
      rule: cc_library or cc_test.
      name: the target's name.
      srcs: its .cc files.
      private_deps: the attribute of `rule` for dependencies that its users do not inherit.
      deps: its dependencies.
      copts: its own compiler flags. Without any, it starts from a precompiled header.
      **kwargs: passed to `rule`.
    """
    common = {"tags": ["manual"], "testonly": kwargs.get("testonly", False)}
    unity_source(name = name + "_unity", srcs = srcs, **common)
    hidden = [name + "_unity"]
    if copts == None:
        choice = name + "_precompiled"
        copts = choose_precompiled_header(choice, deps, _is_worth_optimising(), **common)
        hidden.append(choice)
        kwargs["toolchains"] = [choice]
    dependencies = {"deps": deps}
    dependencies[private_deps] = dependencies.get(private_deps, []) + hidden
    rule(name = name, srcs = [name + "_unity"], copts = copts, **(dependencies | kwargs))

def library(name, srcs, deps = [], copts = None, **kwargs):
    """Declares a library of the .cc and .h files in `srcs`, and exports all its headers.

    Args:
      name: the library's name.
      srcs: its .cc and .h files.
      deps: its dependencies.
      copts: its own compiler flags. Without any, it starts from a precompiled header.
      **kwargs: passed to cc_library.
    """
    compiled = [file for file in srcs if file.endswith(".cc")]
    hdrs = [file for file in srcs if file not in compiled]
    if compiled:
        _compile(cc_library, name, compiled, "implementation_deps", deps, copts, hdrs = hdrs, **kwargs)
    else:
        cc_library(name = name, hdrs = hdrs, deps = deps, **kwargs)

def unit_tests(name, srcs, deps = [], copts = None, **kwargs):
    """Declares a GoogleTest program of the .cc and .h files in `srcs`."""
    _compile(cc_test, name, srcs, "deps", deps, copts, testonly = True, **kwargs)

def proto(name, src, deps = [], grpc = False, visibility = None):
    """Declares a library of the messages in `src`, and of its services if `grpc` is set.

    Args:
      name: the library's name.
      src: a .proto file.
      deps: the proto() targets that it imports.
      grpc: whether to generate service code.
      visibility: who may use or import it.
    """
    stem = src.removesuffix(".proto")
    stems = [stem + ".pb"] + ([stem + ".grpc.pb"] if grpc else [])
    command = "{0}/bin/protoc -I. -I{0}/include --cpp_out=$(GENDIR) $(location {1})".format(PREFIX, src)
    if grpc:
        command += " --grpc_out=$(GENDIR) --plugin=protoc-gen-grpc=%s/bin/grpc_cpp_plugin" % PREFIX
    native.filegroup(name = name + "_sources", srcs = [src] + [dep + "_sources" for dep in deps], visibility = visibility)
    native.genrule(
        name = name + "_generate",
        srcs = [src] + [dep + "_sources" for dep in deps],
        outs = [s + extension for s in stems for extension in [".h", ".cc"]],
        cmd = command,
        tags = ["generated"],
    )
    library(
        name = name,
        srcs = [s + extension for s in stems for extension in [".h", ".cc"]],
        deps = deps + ["@env//:protobuf"] + (["@env//:grpc"] if grpc else []),
        visibility = visibility,
    )

_EMBED = """
{{
  printf '#pragma once\\n#include <string_view>\\n#include <vector>\\n'
  printf 'std::string_view {function}(std::string_view name);\\n'
  printf 'std::vector<std::string_view> {function}Names();\\n'
}} >$(location {name}.h)
{{
  printf '#include <string_view>\\n#include <vector>\\nusing namespace std::literals;\\n'
  printf 'std::vector<std::string_view> {function}Names() {{ return {{'
  printf '"%s"sv, ' $$(basename -a $(SRCS))
  printf '}}; }}\\n'
  printf 'std::string_view {function}(std::string_view name) {{\\n'
  for file in $(SRCS); do
    printf 'if (name == "%s") return R"embedded(' "$$(basename "$$file")"
    cat "$$file"
    printf ')embedded"sv;\\n'
  done
  printf 'return {{}};\\n}}\\n'
}} >$(location {name}.cc)
"""

def embedded_files(name, srcs, function):
    """Declares a library that embeds the text files in `srcs`.

    Its NAME.h declares `function`, which maps a file's base name to the file's contents.
    `function`Names() lists the names.
    """
    native.genrule(
        name = name + "_generate",
        srcs = srcs,
        outs = [name + ".h", name + ".cc"],
        cmd = _EMBED.format(name = name, function = function),
        tags = ["generated"],
    )
    cc_library(name = name, srcs = [name + ".cc"], hdrs = [name + ".h"], copts = ["-w"])

# The compute capabilities that kernels are compiled for. CUDA 13 has dropped Volta.
GPU_ARCHITECTURES = ([70] if "/nvcc12-" in NVCC_PREFIX else []) + [75, 80, 90, 100, 120]

# Any use of local memory, such as a spilled register, fails the build. The last -gencode embeds
# PTX, which the driver compiles for newer GPUs.
_NVCC = " ".join([
    NVCC_PREFIX + "/bin/nvcc -ccbin " + PREFIX + "/bin/x86_64-conda-linux-gnu-g++",
    "-std=c++20 -O3 -I. --expt-relaxed-constexpr -Xcompiler -fPIC -Werror all-warnings",
    "-Wno-deprecated-gpu-targets -Xfatbin -compress-all",
    "-Xptxas --warn-on-spills,--warn-on-local-memory-usage,--warning-as-error",
] + [
    "-gencode arch=compute_{0},code=sm_{0}".format(gpu)
    for gpu in GPU_ARCHITECTURES
] + ["-gencode arch=compute_90,code=compute_90"])

def _nvcc_impl(ctx):
    headers = [dep[CcInfo].compilation_context.headers for dep in ctx.attr.deps]
    output = ctx.actions.declare_file(ctx.label.name + ".o")
    ctx.actions.run_shell(
        inputs = depset([ctx.file.cu], transitive = headers),
        outputs = [output],
        command = "%s -c %s -o %s" % (_NVCC, ctx.file.cu.path, output.path),
        use_default_shell_env = True,
        mnemonic = "Nvcc",
        progress_message = "nvcc " + ctx.file.cu.short_path,
    )
    return [DefaultInfo(files = depset([output]))]

_nvcc = rule(
    implementation = _nvcc_impl,
    attrs = {"cu": attr.label(allow_single_file = [".cu"]), "deps": attr.label_list()},
)

def fused_kernels(name, cu, hdrs, deps):
    """Declares a library of the kernels in `hdrs`, which device/launch.h launches.

    The CUDA build also compiles `cu` with nvcc.
    """
    cc_library(name = name + "_headers", hdrs = hdrs, deps = deps)
    _nvcc(name = name + "_object", cu = cu, deps = [name + "_headers"], tags = ["manual"])
    cc_library(
        name = name,
        srcs = if_cuda([name + "_object"]),
        deps = [name + "_headers", "//device"],
    )
