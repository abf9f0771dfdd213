"""All use of NATS. Nothing here may be called from outside the event loop of its bus."""
