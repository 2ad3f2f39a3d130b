load("//tools/build:rules.bzl", "unit_tests")

unit_tests(
    name = "dataloader",
    size = "small",
    srcs = glob([
        "*.cc",
        "*.h",
    ]),
    deps = [
        "//dataloader:batch",
        "//dataloader:example_builder",
        "//dataloader:prefetcher",
        "//dataloader/preparation:prepare",
        "//dataloader/task:labels",
        "//dataloader/task:predictions_file",
        "//dataloader/task:reader",
        "//dataloader/text:corpus",
        "//dataloader/text:sentences",
        "//dataloader/tokenizer:load",
        "//tests:support",
    ],
)
