"""Profiles: what Seatrial knows about each kind of database or other object. No I/O.

From a manifest, a profile predicts the pods and claims that will be created. From a live object, it
judges whether that is ready. `profile` defines the record, and `catalog` lists all profiles.
"""
