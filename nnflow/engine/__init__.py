"""Planning, running and replaying pipelines. It imports no stage."""
