"""What an agent calls the mesh with. nats-py is not imported until it connects."""
