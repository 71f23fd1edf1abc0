"""The trials that `init` prints and `check` runs: small ones, and only where they are safe."""
