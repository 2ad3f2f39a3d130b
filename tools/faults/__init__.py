"""The fault campaign, which tools/fault-campaign runs."""
