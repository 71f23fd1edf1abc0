"""What runs in pods. It starts often and with little memory, so it imports little."""
