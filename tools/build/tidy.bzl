"""Runs clang-tidy as build actions, so that a folder is checked again only when its inputs change."""

load("//tools/build/precompiled:rules.bzl", "uses_torch")

_COMMAND = """
program=$1 stamp=$2 source=$3
shift 3
"$program" --quiet "$source" -- "$@" >"$stamp" 2>&1 || { cat "$stamp"; exit 1; }
"""

def _tidy_impl(target, ctx):
    if not ctx.rule.kind.startswith("cc_") or target.label.name.endswith("_proto"):
        return []
    context = target[CcInfo].compilation_context
    flags = ctx.actions.args()
    flags.add_all(context.defines, format_each = "-D%s")
    flags.add_all(context.local_defines, format_each = "-D%s")
    flags.add_all(context.quote_includes, before_each = "-iquote")
    flags.add_all(context.system_includes, before_each = "-isystem")
    flags.add("--no-default-config")
    flags.add("--config=%s/%s.cfg" % (ctx.attr.settings, "tensors" if uses_torch(target) else "plain"))

    # A unity source includes the target's own files. Other generated sources are not checked.
    unity = [src for src in ctx.rule.attr.srcs if src.label.name == target.label.name + "_unity"]
    included = [src[CcInfo].compilation_context.headers for src in unity]
    stamps = []
    for source in ctx.rule.files.srcs:
        if source.extension != "cc" or not (source.is_source or unity):
            continue
        stamps.append(ctx.actions.declare_file("%s.%s.tidy" % (target.label.name, source.basename)))
        ctx.actions.run_shell(
            inputs = depset(ctx.rule.files.srcs + [ctx.file._config], transitive = [context.headers] + included),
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
        # This is the folder of Clang .cfg files that tools/tidy has written.
        "settings": attr.string(),
        "_config": attr.label(default = "//:.clang-tidy", allow_single_file = True),
    },
)
