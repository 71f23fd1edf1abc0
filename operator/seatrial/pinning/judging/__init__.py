"""The pure functions that turn the observations of one node into its verdict and findings.

`targets` joins pods, assignments and threads. `compare`, `hypervisors` and `alignment` find faults
in one observation, and `confirmation` keeps those that persist. `assessments` turns them into
findings with the text in `messages`, and `outcome` builds the node's result.
"""
