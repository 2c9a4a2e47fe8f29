"""The conformance kit: every built-in stage passes `check_stage`, and a plugin's should too."""

from nnflow.testing.check import check_stage
from nnflow.testing.tables import example_table

__all__ = ["check_stage", "example_table"]
