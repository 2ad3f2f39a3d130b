"""Runs clang-tidy as build actions, so that a file is checked again only when it could differ."""

load("@env//:paths.bzl", "PREFIX")

_COMMAND = """
program=$1 stamp=$2 source=$3
shift 3
target={prefix}/x86_64-conda-linux-gnu
gcc=$(echo {prefix}/lib/gcc/x86_64-conda-linux-gnu/*/)
"$program" --quiet "$source" -- -std=c++20 -DNDEBUG --no-default-config -isystem {prefix}/include \\
  --gcc-install-dir="$gcc" --sysroot="$target/sysroot" -idirafter "$gcc/include" "$@" >"$stamp" 2>&1 ||
  {{ cat "$stamp"; exit 1; }}
""".format(prefix = PREFIX)

def _tidy_impl(target, ctx):
    # buildifier: disable=native-cc-info
    if CcInfo not in target:
        return []
    context = target[CcInfo].compilation_context  # buildifier: disable=native-cc-info
    flags = ctx.actions.args()
    flags.add_all(context.defines, format_each = "-D%s")
    flags.add_all(context.local_defines, format_each = "-D%s")
    flags.add_all(context.quote_includes, before_each = "-iquote")
    flags.add_all(context.system_includes, before_each = "-isystem")
    flags.add_all(ctx.rule.attr.copts)

    stamps = []
    for source in ctx.rule.files.srcs:
        if not source.is_source or source.extension != "cc":
            continue
        stamps.append(ctx.actions.declare_file("%s.%s.tidy" % (target.label.name, source.basename)))
        ctx.actions.run_shell(
            inputs = depset(ctx.rule.files.srcs + [ctx.file._config], transitive = [context.headers]),
            outputs = stamps[-1:],
            command = _COMMAND,
            arguments = [ctx.attr.program, stamps[-1].path, source.path, flags],
            mnemonic = "ClangTidy",
            progress_message = "clang-tidy " + source.short_path,
        )
    return [OutputGroupInfo(tidy = depset(stamps))]

tidy = aspect(
    implementation = _tidy_impl,
    attrs = {
        "program": attr.string(),
        "_config": attr.label(default = "//:.clang-tidy", allow_single_file = True),
    },
)
