"""Unity builds: a target's sources are compiled as one file.

The compiler then parses the libraries' headers and instantiates their templates once for each
folder, which takes a third of the time. Names in anonymous namespaces must be unique in a folder.
`--config=debug` compiles each file alone.
"""

def _unity_source_impl(ctx):
    sources = [file for file in ctx.files.srcs if file.extension == "cc"]
    if ctx.var.get("unity") != "off":
        unity = ctx.actions.declare_file(ctx.label.name + ".cc")
        ctx.actions.write(unity, "".join(['#include "%s"\n' % file.path for file in sources]))
        sources = [unity]
    included = cc_common.create_compilation_context(headers = depset(ctx.files.srcs))
    return [DefaultInfo(files = depset(sources)), CcInfo(compilation_context = included)]

# In a target's `srcs`, a unity_source gives the generated file to compile. In its `deps`, it makes
# the original sources available for that file to include.
unity_source = rule(
    implementation = _unity_source_impl,
    attrs = {"srcs": attr.label_list(allow_files = [".cc", ".h"])},
)
