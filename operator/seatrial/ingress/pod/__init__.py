"""The programs that run in a scale test's pods: the backend and the prober.

They start often and have little memory, so they import neither pydantic nor the API client.
"""
