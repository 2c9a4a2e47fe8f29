"""One HTML page about a run. It draws what stages supply, and knows none of them by name."""
