"""How a GatedDatabaseCluster ("gate") finds capacity for a database's pods and holds it. No I/O.

`pools` describes the pods, `placeholders` proves that they can be scheduled, and `reservations`
keeps their capacity until they arrive. The other modules check what placeholders cannot prove, such
as quotas and storage, and settle competition between gates.
"""
