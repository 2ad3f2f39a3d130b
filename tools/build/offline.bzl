"""Stands in for the rule sets that Bazel's own tools load, so that a build downloads nothing."""

def _forwarding_repository_impl(ctx):
    macros = ["def {0}(**kwargs):\n    native.{0}(**kwargs)\n".format(r) for r in ctx.attr.forwarded]
    macros += ["def {0}(**kwargs):\n    pass\n".format(r) for r in ctx.attr.ignored]
    ctx.file(ctx.attr.file, "\n".join(macros))
    ctx.file(ctx.attr.file.rpartition("/")[0] + "/BUILD" if "/" in ctx.attr.file else "BUILD")

_forwarding_repository = repository_rule(
    implementation = _forwarding_repository_impl,
    attrs = {
        "file": attr.string(),
        "forwarded": attr.string_list(),
        "ignored": attr.string_list(),
    },
)

# buildifier: disable=unnamed-macro
def offline_rule_sets():
    """Defines rules_cc, rules_python and bazel_skylib in terms of Bazel's native rules."""
    _forwarding_repository(
        name = "rules_cc",
        file = "cc/defs.bzl",
        forwarded = [
            "cc_binary",
            "cc_library",
            "cc_proto_library",
            "cc_test",
            "cc_toolchain",
            "cc_toolchain_suite",
        ],
    )
    _forwarding_repository(
        name = "rules_python",
        file = "python/defs.bzl",
        forwarded = ["py_binary", "py_library", "py_test"],
    )
    _forwarding_repository(name = "bazel_skylib", file = "bzl_library.bzl", ignored = ["bzl_library"])
