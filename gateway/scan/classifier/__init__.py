"""A linear model over short passages. Only `weights.bin` is specific to definitions."""
