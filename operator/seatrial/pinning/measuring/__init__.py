"""The parts with which a CpuPinningAudit, or `seatrial cpus judge`, gathers its facts."""
