import subprocess
import sys

PROGRAM = """
import sys
from made.front import add
print(add(1), sum(add.stats.cache_hits.values()), "numba.np.linalg" in sys.modules)
"""


def test_a_cached_kernel_loads_without_the_compiler_and_notices_edits_in_its_imports(tmp_path):
    def run():
        command = [sys.executable, "-B", "-c", PROGRAM]
        return subprocess.check_output(command, cwd=tmp_path, text=True).split()

    (package := tmp_path / "made").mkdir()
    (package / "back.py").write_text("STEP = 1\n")
    (package / "middle.py").write_text("from .back import STEP\n")
    (package / "front.py").write_text(
        "from nnflow.numerics.jit import kernel\nfrom made.middle import (\n    STEP,\n)\n"
        "@kernel()\ndef add(x):\n    return x + STEP\n"
    )
    assert run() == ["2", "0", "True"]
    assert run() == ["2", "1", "False"]
    (package / "back.py").write_text("STEP = 5\n")
    assert run()[:2] == ["6", "0"]


def test_code_for_another_signature_is_never_loaded(tmp_path):
    def run():
        program = "from made import twice; print(twice(2), twice(0.25))"
        return subprocess.check_output([sys.executable, "-c", program], cwd=tmp_path, text=True)

    (tmp_path / "made.py").write_text(
        "from nnflow.numerics.jit import kernel\n@kernel()\ndef twice(x):\n    return x + x\n"
    )
    run()
    for_integers, for_floats = sorted(tmp_path.glob("__pycache__/*.nbc"))
    for_floats.write_bytes(for_integers.read_bytes())
    assert run() == "4 0.5\n"
