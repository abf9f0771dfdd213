"""The process in which a runner, of either language, runs Python skills."""
