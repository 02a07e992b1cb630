"""The loop, as steps that are safe to repeat: plan, post, collect and pay."""
