load("@env//:paths.bzl", "PREFIX")
load("//tools/build:rules.bzl", "embedded_files", "library", "sources")

library(
    name = "cli",
    srcs = sources(),
    visibility = ["//:__pkg__"],
    deps = [
        ":demo_text",
        "//artifacts/checkpoint",
        "//artifacts/families",
        "//artifacts/hf/hub",
        "//artifacts/loading",
        "//cli/flags",
        "//cli/job",
        "//cli/prediction",
        "//cli/report",
        "//cluster/launch",
        "//cluster/launch:installation",
        "//cluster/slurm",
        "//common",
        "//common:floats",
        "//common/job",
        "//configs:recipes",
        "//coordinator/checkpoint",
        "//coordinator/dashboard",
        "//coordinator/reporting",
        "//coordinator/resume",
        "//coordinator/run",
        "//coordinator/watchdog",
        "//dataloader",
        "//dataloader:order",
        "//dataloader/formats",
        "//dataloader/preparation",
        "//dataloader/task",
        "//dataloader/text",
        "//dataloader/tokenizer",
        "//optim:schedule",
        "//trainer:requests_proto",
        "@env//:absl",
        "@env//:protobuf",
    ],
)

# The demo's text is built into the command, because installed copies have no Perl.
genrule(
    name = "demo_text_file",
    srcs = ["demo_text.pl"],
    outs = ["demo_text.txt"],
    cmd = "{0}/bin/perl $< {0}/lib/perl5 >$@".format(PREFIX),
)

embedded_files(
    name = "demo_text",
    srcs = ["demo_text.txt"],
    function = "DemoText",
)
