from tests.lab.chaos import run_chaos


def test_no_cell_is_lost_doubled_or_misjudged_while_every_part_of_the_lab_is_broken(settings, tmp_path):
    assert run_chaos(tmp_path, cells=60, rounds=1, seed=1) == []
