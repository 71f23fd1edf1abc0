"""The profiles for each vendor's database operator, in one module each with a table `PROFILES`."""
