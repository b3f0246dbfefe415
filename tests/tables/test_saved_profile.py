"""Saving loses nothing, and a file that cannot be trusted is refused."""

import pickle
import subprocess
import sys

import pytest
from handmade import floats, made, op, two_blocks
from hypothesis import given
from hypothesis import strategies as st

import tfprof_logger as tl
from tfprof_logger.ir.caveats import Assumption
from tfprof_logger.ir.program import Frame
from tfprof_logger.ir.tensors import TensorInfo
from tfprof_logger.tables import saved_profile
from tfprof_logger.tables.rows import Measurement, Peaks, Tables, Timing


def everything():
    tables = two_blocks(gap="head/MatMul").tables
    odd = (TensorInfo("int32", None), TensorInfo("bool", ()), floats(None, 0, 2**70))
    inner = op("call/é", "Mul", 10**40, [1], parent=0, node="é", run_name="other", stack=1, runs=2**64, outputs=odd)
    return tables._replace(
        name="model\udcff",
        signature="",
        ops=(*tables.ops, inner),
        stacks=((), (Frame("a.py", 3, "f", "y = x"), Frame("b\udcfe.py", 0, "", ""))),
        assumptions=(Assumption("batch", "x", "taken as 1"),),
        layer_types={"head": "Dense"},
        timings=(Timing("k", "_Fused", (1, 2), "/cpu:0", True, "xla", 2, 2**60, 5, 4, 1, 2, 3, 4),),
        measurements=(Measurement("xla", (7, 8), 9, {"threads": "2"}, "a note"),),
        statistic="min",
        peaks=Peaks(1e12 / 3, 2e10, True),
        tags={"head/MatMul": ("mine",)},
    )


@pytest.mark.parametrize("name", ["p.tfprof", "p.pbtxt"])
def test_nothing_is_lost(tmp_path, name):
    tables = everything()
    assert all(value != Tables._field_defaults.get(field, ()) for field, value in tables._asdict().items())
    tl.Profile(tables).save(tmp_path / name)
    assert (tmp_path / name).read_bytes().startswith(b"format:") == name.endswith("txt")
    assert tl.load(tmp_path / name).tables == tl.profile(tmp_path / name).tables == tables
    made([]).save(tmp_path / name)
    assert tl.load(tmp_path / name).tables == made([]).tables


def test_text_as_an_editor_saves_it():
    text = saved_profile.to_bytes(everything(), text=True)
    assert saved_profile.from_bytes(b"\xef\xbb\xbf\n# mine\n" + text.replace(b"\n", b"\r\n")) == everything()


@pytest.mark.parametrize("text", [False, True])
def test_a_file_cut_anywhere_is_refused(text):
    data = saved_profile.to_bytes(everything(), text)
    for end in range(0, len(data) - len("true\n"), 37) if text else range(len(data)):
        with pytest.raises(tl.ProfileError, match=r"cut short|not a saved profile"):
            saved_profile.from_bytes(data[:end])


@pytest.mark.parametrize("text", [False, True])
def test_a_newer_version_is_refused(monkeypatch, text):
    with monkeypatch.context() as newer:
        newer.setattr(saved_profile, "VERSION", 7)
        data = saved_profile.to_bytes(everything(), text) + b"\xff what format 7 holds"
    with pytest.raises(tl.ProfileError, match=r"format 7.*Upgrade"):
        saved_profile.from_bytes(data)


@given(st.integers(25, 10**6), st.integers(0, 255))
def test_a_damaged_file_is_refused_or_can_be_shown(place, byte):
    data = bytearray(saved_profile.to_bytes(everything()))
    data[place % len(data)] = byte
    try:
        profile = tl.Profile(saved_profile.from_bytes(bytes(data)))
    except tl.ProfileError as error:
        assert "saved profile" in str(error)
    else:
        assert all(str(profile.view(name)) for name in ("layers", "scope", "graph", "code", "memory", "advice"))


def test_it_opens_without_tensorflow(tmp_path):
    two_blocks().save(tmp_path / "p.tfprof")
    script = "import sys; sys.modules['tensorflow'] = None; import tfprof_logger as tl; print(tl.load(sys.argv[1]))"
    assert b"1,111 FLOPs" in subprocess.check_output([sys.executable, "-c", script, tmp_path / "p.tfprof"])


def test_other_things_are_refused(tmp_path):
    (tmp_path / "empty").touch()
    for path, message in (("empty", "empty|not a saved profile"), ("absent", "absent"), ("", "no tfprof_log")):
        with pytest.raises(tl.ProfileError, match=message):
            tl.load(tmp_path / path)


def test_a_profile_pickles_after_it_was_viewed():
    profile = two_blocks()
    profile.view()
    assert pickle.loads(pickle.dumps(profile)).layers == profile.layers
