import functools
import hashlib
import http.server
import threading

import numpy as np
import pooch
import pytest

import thalweg
from thalweg_neural.datasets import catalogue, proben1

TINY = (
    "bool_in=1\nreal_in=1\nbool_out=2\nreal_out=0\n"
    "training_examples=2\nvalidation_examples=1\ntest_examples=1\n"
    "0 0.5 1 0\n1 0.25 0 1\n0 0.75 1 0\n1 1 0 1\n"
)
FILE = proben1.Published("tiny/tiny1.dt", hashlib.sha256(TINY.encode()).hexdigest())


class Quiet(http.server.SimpleHTTPRequestHandler):
    def log_message(self, *_):
        pass


@pytest.fixture
def cache(tmp_path, monkeypatch):
    monkeypatch.delenv("THALWEG_DATA", raising=False)
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.setattr(pooch, "os_cache", lambda name: tmp_path / "cache" / name)
    return tmp_path / "cache" / "thalweg" / "proben1"


@pytest.fixture
def server(tmp_path, cache):
    """A loopback server with one file, which is `server.file`."""
    (tmp_path / "site" / "tiny").mkdir(parents=True)
    handler = functools.partial(Quiet, directory=tmp_path / "site")
    with http.server.HTTPServer(("127.0.0.1", 0), handler) as server:
        server.url, server.file = (
            f"http://127.0.0.1:{server.server_port}",
            tmp_path / "site" / FILE.path,
        )
        server.file.write_bytes(TINY.encode())
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


def test_a_file_is_downloaded_once(server, cache):
    assert proben1.locate(FILE, server.url).read_text() == TINY
    server.file.unlink()
    assert proben1.locate(FILE, server.url) == cache / "tiny1.dt"


def test_a_damaged_cache_is_fetched_again(server):
    proben1.locate(FILE, server.url).write_text("cut sh")
    assert proben1.locate(FILE, server.url).read_text() == TINY


def test_a_download_with_the_wrong_checksum_is_not_kept(server, cache):
    server.file.write_text(TINY.replace("0.5", "0.6"))
    with pytest.raises(thalweg.InputError, match="checksum is wrong"):
        proben1.locate(FILE, server.url)
    assert not list(cache.iterdir())


def test_offline_the_message_says_which_file_to_put_where(server, cache):
    server.shutdown()
    server.server_close()
    with pytest.raises(thalweg.InputError) as caught:
        proben1.locate(FILE, server.url)
    assert f"Save {server.url}/tiny/tiny1.dt as {cache / 'tiny1.dt'}" in str(caught.value)
    assert "THALWEG_DATA" in str(caught.value)


@pytest.mark.parametrize("place", ["tiny1.dt", "tiny/tiny1.dt", "proben1/tiny1.dt"])
def test_the_named_folder_comes_first_and_is_checked(server, tmp_path, monkeypatch, place):
    monkeypatch.setenv("THALWEG_DATA", str(tmp_path / "data"))
    (path := tmp_path / "data" / place).parent.mkdir(parents=True)
    path.write_bytes(TINY.replace("\n", "\r\n").encode())
    assert proben1.locate(FILE, server.url) == path
    path.write_text(TINY.replace("0.5", "0.6"))
    with pytest.raises(thalweg.InputError, match="differs from the published"):
        proben1.locate(FILE, server.url)


def test_every_name_has_its_own_file():
    assert len({proben1.published(name).checksum for name in catalogue.PROBEN1}) == 45


def test_a_path_is_a_problem_with_the_files_own_split(tmp_path):
    (tmp_path / "mine.dt").write_text(TINY)
    problem = thalweg.problem(f"{tmp_path / 'mine.dt'}:hidden=3")
    assert (problem.name, problem.shape.sizes) == ("mine", (2, 3, 2))
    assert problem.dataset.labels.tolist() == [0, 1, 0, 1]
    assert problem.split(7).train.tolist() == [0, 1]


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("real_in=1", "real_in=x", "lack real_in=COUNT"),
        ("0.25", "0,25", "line 9"),
        ("0.25 ", "", "line 9: the header promises 4"),
        ("0.25", "nan", "line 9"),
        ("1 1 0 1\n", "", "3 rows, and its header promises 4"),
    ],
)
def test_a_broken_file_is_refused_by_line(tmp_path, old, new, message):
    (tmp_path / "mine.dt").write_text(TINY.replace(old, new))
    with pytest.raises(thalweg.InputError, match=message):
        thalweg.problem(str(tmp_path / "mine.dt"))


@pytest.mark.parametrize(
    ("name", "hidden", "mean", "deviation"),
    [
        ("cancer1", "4x2", 1.32, 0.13),
        ("diabetes1", "32", 16.99, 0.91),
        ("heart1", "32", 14.19, 0.64),
        ("thyroid1", "16x8", 1.28, 0.12),
        ("glass1", "16x8", 9.24, 0.32),
        ("building1", "16", 1.36, 0.63),
    ],
)
def test_rprop_reaches_prechelts_test_errors(
    reference_data, monkeypatch, name, hidden, mean, deviation
):
    monkeypatch.setenv("THALWEG_DATA", str(reference_data))
    protocol = "activation=softsign,scaling=none,init=small,patience=200"
    problem = thalweg.problem(f"{name}:hidden={hidden},{protocol}")
    runs = [thalweg.minimize(problem, algorithm="rprop", budget=3000, seed=k) for k in range(4)]
    assert 100 * np.mean([run.metrics["test_mse"] for run in runs]) <= mean + 2 * deviation
