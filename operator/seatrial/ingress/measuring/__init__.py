"""The operator's side of a scale test: finding the controller, running probers, and the guards."""
