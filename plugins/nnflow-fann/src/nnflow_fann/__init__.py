"""Read FANN and Proben1 training files in nnflow."""

from nnflow import hookimpl


@hookimpl
def nnflow_stages() -> dict[str, str]:
    return {"fann.read": "nnflow_fann.reader:Read"}
