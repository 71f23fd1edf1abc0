"""IngressScaleTest, which measures how an ingress controller behaves as its routes grow in number.

A route is an Ingress or an HTTPRoute. The operator starts two pods: a backend that the routes point
at, and a prober. The prober creates routes up to each number in spec.steps, and times how long each
replica of the controller takes to serve a change, a rollout of a further backend, and a renewed
certificate. Meanwhile the operator's guards stop the run if the controller gets into trouble.
"""
