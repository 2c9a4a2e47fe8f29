import gc

import pytest
from samples import plugin

SPY = plugin("""
import gc
class It(ColumnStage):
    def forward(self, x):
        return x * gc.get_threshold()[0]
""")


@pytest.mark.parametrize(("own", "during"), [(700, 100_000), (0, 0), (5_000_000, 5_000_000)])
def test_a_run_collects_garbage_seldom_and_leaves_the_programs_setting(run, tmp_path, own, during):
    (tmp_path / "p.py").write_text(SPY)
    usual = gc.get_threshold()
    gc.set_threshold(own)
    try:
        result = run([{"use": "acme.it"}], {"x": [1]}, plugins=["p.py"])
        assert gc.get_threshold() == (own, *usual[1:])
    finally:
        gc.set_threshold(*usual)
    assert result.table("acme")["x"].to_pylist() == [during]
