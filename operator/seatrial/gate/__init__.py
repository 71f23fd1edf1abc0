"""The controller for GatedDatabaseCluster, which the code calls "the gate".

A gate holds the manifest of a database. It waits until the cluster has capacity for all the
database's pods, then creates the database ("the gate opens"), runs setup steps, and follows the
database's health until the gate is deleted. Start reading at `reconcile/__init__.py`.

These terms are used throughout: a *template* is a manifest in the gate's spec. A *companion* is an
object that is applied together with the database. A *step* creates one object, such as a Job, and
waits for it. A *pool* is a group of identical database pods. A *placeholder* is an idle pod of the
same size as a database pod, which proves that the real one can be scheduled. A *profile* is what
Seatrial knows about one kind. The *runner* is the ServiceAccount in the gate's namespace that the
operator impersonates for whatever a spec asks for.
"""
