"""What every suite uses: child processes, the arena that they run in, and the rows of the result."""
