"""The comparisons. A suite is a function that takes the arena and yields rows."""
