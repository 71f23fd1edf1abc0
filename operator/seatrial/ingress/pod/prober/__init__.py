"""The program that makes a run's changes, sends its traffic and reads the controller's metrics.

It writes each route itself, so that both ends of every sample are on its one clock.
"""
