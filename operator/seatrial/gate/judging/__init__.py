"""How healthy an object is: by its profile, its pods and the expressions in the spec."""
