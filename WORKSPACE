workspace(name = "drover")

load("//tools/build:environment.bzl", "environment")
load("//tools/build:offline.bzl", "offline_rule_sets")

offline_rule_sets()

environment(name = "env")
