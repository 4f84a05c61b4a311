import os

import pytest

from fbal.datasets import published

needs_files = pytest.mark.skipif(
    "FBAL_DATA_DIR" not in os.environ, reason="needs the authors' result files: FBAL_DATA_DIR"
)


@needs_files
def test_a_file_holds_the_figure_that_table_3_prints():
    assert published("oracle_random_trip_score.csv")[-1] == pytest.approx(0.916)


def test_a_changed_file_is_refused(tmp_path, monkeypatch):
    (tmp_path / "us_car_include.csv").write_text("0.5\n")
    monkeypatch.setenv("FBAL_DATA_DIR", str(tmp_path))
    with pytest.raises(ValueError, match="wrong checksum"):
        published("us_car_include.csv")


def test_an_unknown_name_is_refused_with_no_download():
    with pytest.raises(ValueError, match=r"Unknown result file 'us_iris\.csv'"):
        published("us_iris.csv")
