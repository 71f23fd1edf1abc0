"""The prober: the program that creates a scale test's routes and measures the ingress controller.

It also sends background traffic and scrapes the controller's metrics. It writes each route itself,
so that the start and the end of every sample are on the same clock.
"""
