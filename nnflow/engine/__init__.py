"""Planning, running and replaying pipelines. It knows no stage by name."""
