"""Judges whether a database, or an object that a setup step created, is ready or has failed.

The evidence is the object's status, its pods, and the user's readyWhen and failedWhen expressions.
"""
