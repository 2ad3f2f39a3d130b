"""Has the compiler parse libraries.h once for each set of flags, instead of once for each source."""

# These flags are for code whose speed is not worth the compile time of optimising it.
UNOPTIMISED_COPTS = ["-O0", "-U_FORTIFY_SOURCE"]

_CLANG_FLAGS = ["-fpch-instantiate-templates", "-Xclang", "-fno-pch-timestamp"]

_HeaderInfo = provider("What to pass to -include, and the files behind it.", fields = ["path", "files"])

def _compiler_flags(ctx, toolchain, includes):
    """Returns the flags that sources compile with, which their precompiled header must match."""
    features = cc_common.configure_features(ctx = ctx, cc_toolchain = toolchain)
    variables = cc_common.create_compile_variables(
        cc_toolchain = toolchain,
        feature_configuration = features,
        system_include_directories = includes,
        use_pic = True,
        user_compile_flags = ctx.fragments.cpp.copts + ctx.fragments.cpp.cxxopts + ctx.attr.copts,
    )
    return cc_common.get_memory_inefficient_command_line(
        action_name = "c++-compile",
        feature_configuration = features,
        variables = variables,
    )

def _precompiled_header_impl(ctx):
    toolchain = ctx.attr._toolchain[cc_common.CcToolchainInfo]

    # GCC and Clang read NAME.h.gch in place of the empty NAME.h.
    header = ctx.actions.declare_file(ctx.label.name + ".h")
    ctx.actions.write(header, "")

    context = (ctx.attr.torch[CcInfo] if ctx.attr.torch else CcInfo()).compilation_context
    compiled = ctx.actions.declare_file(header.basename + ".gch")
    ctx.actions.run(
        executable = toolchain.compiler_executable,
        arguments = _compiler_flags(ctx, toolchain, context.system_includes) +
                    (["-includeATen/core/Tensor.h"] if ctx.attr.torch else []) +
                    (_CLANG_FLAGS if toolchain.compiler == "clang" else []) +
                    ["-x", "c++-header", ctx.file._source.path, "-o", compiled.path],
        inputs = depset([ctx.file._source], transitive = [context.headers]),
        outputs = [compiled],
        mnemonic = "Precompile",
        # Clang records absolute paths. Paths under /proc/self/cwd are valid in any clone.
        env = {"PWD": "/proc/self/cwd"},
        use_default_shell_env = True,
    )
    return [_HeaderInfo(path = header.path, files = [header, compiled])]

precompiled_header = rule(
    implementation = _precompiled_header_impl,
    attrs = {
        "copts": attr.string_list(),
        "torch": attr.label(),
        "_source": attr.label(default = ":libraries.h", allow_single_file = True),
        "_toolchain": attr.label(default = "@bazel_tools//tools/cpp:current_cc_toolchain"),
    },
    fragments = ["cpp"],
)

def uses_torch(target):
    return "external/env/torch" in target[CcInfo].compilation_context.system_includes.to_list()

def _choice_impl(ctx):
    chosen = ctx.attr._optimised
    if not ctx.attr.optimise:
        chosen = ctx.attr._unoptimised
    elif any([uses_torch(dep) for dep in ctx.attr.deps]):
        chosen = ctx.attr._tensors
    header = chosen[_HeaderInfo]
    return [
        CcInfo(compilation_context = cc_common.create_compilation_context(headers = depset(header.files + [ctx.file._source]))),
        platform_common.TemplateVariableInfo({"PRECOMPILED": header.path}),
    ]

_choice = rule(
    implementation = _choice_impl,
    attrs = {
        "deps": attr.label_list(),
        "optimise": attr.bool(),
        "_source": attr.label(default = ":libraries.h", allow_single_file = True),
    } | {"_" + name: attr.label(default = ":" + name) for name in ["optimised", "tensors", "unoptimised"]},
)

def choose_precompiled_header(name, deps, optimise, **kwargs):
    """Declares the header that suits sources with these `deps`, and returns their compiler flags.

    The target that compiles them must have `name` among its dependencies and its `toolchains`.
    """
    _choice(name = name, deps = deps, optimise = optimise, **kwargs)
    return ([] if optimise else UNOPTIMISED_COPTS) + ["-include$(PRECOMPILED)", "-Winvalid-pch"]
