"""Where the work runs: on Ray actors, or in one child process when there is little of it."""
