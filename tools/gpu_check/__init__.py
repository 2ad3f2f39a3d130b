"""The `check` command of the offline archive. See docs/gpu-check.md."""
