"""The programs that a CpuPinningAudit runs on nodes: the agent and the probe.

They start often and have little memory, so they never import pydantic or the API client.
"""
