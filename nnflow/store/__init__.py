"""What nnflow keeps on disk: the cache, the run history and model files."""
