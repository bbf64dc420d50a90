import errno

import pytest

from jawplan.errors import FileError
from jawplan.files.atomic import replacing


def test_the_old_file_stands_until_the_new_one_is_whole(tmp_path):
    path = tmp_path / "plan.csv"
    path.write_text("old")
    path.chmod(0o600)
    with replacing(path) as temporary:
        temporary.write_text("new")
        assert (path.read_text(), temporary.suffix) == ("old", ".csv")
    assert (path.read_text(), path.stat().st_mode & 0o777, list(tmp_path.iterdir())) == ("new", 0o600, [path])


@pytest.mark.parametrize(
    ("failure", "raised"), [(OSError(errno.ENOSPC, ""), FileError), (KeyboardInterrupt(), KeyboardInterrupt)]
)
def test_a_failed_write_loses_nothing_and_leaves_nothing(tmp_path, failure, raised):
    path = tmp_path / "plan.csv"
    path.write_text("old")
    with pytest.raises(raised), replacing(path) as temporary:
        temporary.write_text("ne")
        raise failure
    assert (path.read_text(), list(tmp_path.iterdir())) == ("old", [path])


def test_a_place_that_takes_no_file_is_named(tmp_path):
    (tmp_path / "folder").mkdir()
    with pytest.raises(FileError, match="^folder could not be saved"), replacing(tmp_path / "folder") as temporary:
        temporary.write_text("new")
