"""What runs on a node. It starts often and with little memory, so it never imports pydantic."""
