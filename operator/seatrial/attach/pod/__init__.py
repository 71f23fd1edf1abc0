"""The program that runs in an AttachLatencyProbe's pods.

It starts often and has little memory, so it needs only the standard library.
"""
