import pickle

import hypothesis
import hypothesis.strategies as st
import ml_dtypes
import numpy as np
import pytest

from jaxmorph import InputError
from jaxmorph.weights.convert import DLIB_SHA256
from jaxmorph.weights.packages import package_file
from jaxmorph.weights.readers.checkpoint import read_checkpoint
from tests.support.torch_files import (
    Call,
    Name,
    View,
    legacy_bytes,
    save_ada,
    save_legacy,
    save_zip,
)

each_format = pytest.mark.parametrize("save", [save_zip, save_legacy])
NUMBERS = np.arange(24, dtype=np.float32)


@each_format
def test_views_types_and_options_are_read(save, tmp_path):
    content = {
        "net": {
            "view": View(NUMBERS, 2, (3, 2), (1, 10)),
            "half": NUMBERS.astype(np.float16),
            "count": np.array(7),
        },
        "brain": NUMBERS.astype(ml_dtypes.bfloat16),
        "args": Call(Name("argparse", "Namespace"), (), {"size": 256}),
    }
    checkpoint = read_checkpoint([save(tmp_path / "file.pt", content)])
    assert checkpoint["net.view"].tolist() == [[2, 12], [3, 13], [4, 14]]
    assert checkpoint["net.half"].tolist() == NUMBERS.tolist()
    assert checkpoint["brain"].astype(float).tolist() == NUMBERS.tolist()
    assert checkpoint.option("args.size") == 256
    assert checkpoint.unused() == ["net.count"]


@each_format
def test_nothing_in_a_file_is_run(save, tmp_path):
    marker = tmp_path / "ran"
    calls = [
        Call(Name("os", "mkdir"), (str(marker),)),
        Call(Name("builtins", "exec"), (f"open({str(marker)!r}, 'w')",)),
    ]
    assert "w" in read_checkpoint([save(tmp_path / "file.pt", {"calls": calls, "w": NUMBERS})])
    assert not marker.exists()


def test_source_text_in_an_ada_pickle_is_not_run(tmp_path):
    marker = tmp_path / "ran"
    source = f"open({str(marker)!r}, 'w')"
    path = save_ada(tmp_path / "file.pkl", {"a.b": NUMBERS}, {}, source=source)
    assert read_checkpoint([path])["G_ema.a.b"].tolist() == NUMBERS.tolist()
    assert not marker.exists()


@each_format
@pytest.mark.parametrize(
    "tensor",
    [
        pytest.param(View(NUMBERS, 20, (5,), (1,)), id="past the end"),
        pytest.param(View(NUMBERS, 0, (4,), (-1,)), id="before the start"),
        pytest.param(View(NUMBERS, 0, (10**6, 10**6), (0, 0)), id="hugely broadcast"),
        pytest.param(NUMBERS.astype("c8"), id="complex"),
    ],
)
def test_impossible_tensors_are_refused(save, tensor, tmp_path):
    with pytest.raises(InputError, match=r"file\.pt: cannot be read"):
        read_checkpoint([save(tmp_path / "file.pt", {"w": tensor})])


@each_format
def test_every_truncation_is_refused(save, tmp_path):
    path = save(tmp_path / "file.pt", {"w": NUMBERS})
    data = path.read_bytes()
    for length in range(2, len(data)):
        path.write_bytes(data[:length])
        with pytest.raises(InputError, match="truncated"):
            read_checkpoint([path])


def test_truncated_dlib_and_onnx_files_are_refused(sface_file, tmp_path):
    dlib_file = package_file(
        "face_recognition_models", "models/dlib_face_recognition_resnet_model_v1.dat", DLIB_SHA256
    )
    for source in (dlib_file, sface_file):
        (tmp_path / "cut").write_bytes(source.read_bytes()[:1_000_000])
        with pytest.raises(InputError, match="truncated"):
            read_checkpoint([tmp_path / "cut"])


@pytest.mark.parametrize(
    ("data", "cause"),
    [(b"", "empty"), (b"<!DOCTYPE html>", "a web page"), (b"\x89PNG", "another format")],
)
def test_foreign_files_are_named_as_such(data, cause, tmp_path):
    (tmp_path / "file.pt").write_bytes(data)
    with pytest.raises(InputError, match=cause):
        read_checkpoint([tmp_path / "file.pt"])


@pytest.mark.parametrize(
    "claim",
    [
        pytest.param(pickle.NONE + pickle.LONG_BINPUT + b"\xff\xff\xff\x7f", id="memo index"),
        pytest.param(pickle.BYTEARRAY8 + (1 << 36).to_bytes(8, "little"), id="length"),
    ],
)
def test_a_pickle_that_claims_gigabytes_is_refused(claim, tmp_path):
    (tmp_path / "file.pt").write_bytes(pickle.PROTO + b"\x05" + claim + pickle.STOP)
    with pytest.raises(InputError, match="truncated or damaged"):
        read_checkpoint([tmp_path / "file.pt"])


def test_a_file_that_contains_itself_is_read(tmp_path):
    content = {"size": 1}
    content["self"] = content
    (tmp_path / "file.pkl").write_bytes(pickle.dumps(content))
    assert read_checkpoint([tmp_path / "file.pkl"]).entries == {"size": 1}


@hypothesis.given(
    st.lists(st.tuples(st.integers(0, 300), st.integers(0, 255)), min_size=1, max_size=3)
)
def test_a_damaged_file_is_read_or_refused_in_one_line(tmp_path_factory, changes):
    data = bytearray(legacy_bytes({"w": NUMBERS}))
    for position, byte in changes:
        data[position % len(data)] = byte
    path = tmp_path_factory.getbasetemp() / "damaged.pt"
    path.write_bytes(data)

    try:
        entries = read_checkpoint([path]).entries
    except InputError as error:
        assert str(error).startswith(str(path))
        assert "\n" not in str(error)
    else:
        assert all(np.size(value) <= 1 << 20 for value in entries.values())
