"""`python -m skillmesh run`. No skill runs in this process, so none can stop its heartbeat."""
