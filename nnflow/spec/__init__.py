"""From YAML to validated stages, with a file and line for everything."""
