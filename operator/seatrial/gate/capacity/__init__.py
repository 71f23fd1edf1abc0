"""Finding room for a database's pods, holding it, and handing it over."""
