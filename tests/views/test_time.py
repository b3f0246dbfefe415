"""The time view, variants and advice, on constructed times."""

import pytest
from constructed import GPU, table, timed

import tfprof_logger as tl
from tfprof_logger.ir.caveats import Gap
from tfprof_logger.ir.program import Frame
from tfprof_logger.runs.measurement_edits import added
from tfprof_logger.tables.rows import Measurement, Peaks

# Every tensor has 1000 bytes.
MODEL = table(
    ("x", "Placeholder", 0, ""),
    ("first/w", "Const", 0, ""),
    ("first/MatMul", "MatMul", 90_000, "x first/w", {"macs": 45_000, "stack": 0}),
    ("first/Reshape", "Reshape", 0, "first/MatMul"),
    ("first/Tanh", "Tanh", 10_000, "first/Reshape", {"stack": 0}),
    ("second/Relu", "Relu", 250, "first/Tanh", {"stack": 1}),
)._replace(stacks=((Frame("/home/net.py", 7, "build", ""),), (Frame("/home/net.py", 8, "build", ""),)))
PEAKS = Peaks(10e9, 1e9)


def step(product, relu=25):
    lengths = {"first/MatMul": product, "first/Tanh": 10, "second/Relu": relu, "_SOURCE": 5}
    return [(name, name.rpartition("/")[2], 200 * at, length) for at, (name, length) in enumerate(lengths.items())]


def rows(tables, name="time", **options):
    return {row["name"]: row for row in tl.Profile(tables).view(name, **options)}


def test_rates_against_the_roof():
    tables = timed(MODEL, step(50), step(60), step(70))._replace(peaks=PEAKS)
    found = rows(tables)
    assert list(found) == ["first", "second", "(not placed)"]
    keys = ("time_ms", "spread_ms", "share", "gflops_per_second", "bytes", "intensity", "least_ms", "of_roof")
    assert [found["first"][key] for key in keys] == pytest.approx([0.07, 0.01, 70, 100 / 70, 3000, 100 / 3, 0.01, 14])
    assert [found["second"][key] for key in keys] == pytest.approx([0.025, 0, 25, 0.01, 2000, 0.125, 0.002, 8])
    assert (found["first"]["bound"], found["second"]["bound"]) == ("compute", "memory")
    assert rows(tables, statistic="min")["first"]["time_ms"] == pytest.approx(0.06)
    assert list(rows(tables, top=1)) == ["first"]
    assert tl.Profile(tables).view("time").css("#second").subtotal["time_ms"] == pytest.approx(0.025)


def test_latency_stands_beside_the_traced_sum():
    measurement = Measurement("default", (1_000_000, 3_000_000, 2_000_000), 4 * 10**9, {"threads": "1"})
    view = tl.Profile(timed(MODEL, step(60))._replace(measurements=(measurement,))).view("time")
    assert view.notes == [
        "Latency without tracing: 2.000 ms (median of 3, spread 1.000 ms). Measuring took 4.00 s.",
        "Traced: 0.100 ms in kernels, of a step of 0.605 ms (median of 1). "
        "No layer is charged with the time between kernels, in which the tracer stores their records.",
        "Variant default: threads 1.",
    ]


def test_peaks_and_no_run_give_a_lower_bound():
    view = tl.Profile(MODEL).view("time", peaks=(10e9, 1e9))
    assert view.total["least_ms"] == pytest.approx(0.01 + 0.002)
    assert "least_ms" in view.total["lower_bounds"]
    assert "Lower bound on latency, not a measurement: 0.012 ms" in view.notes[1]
    with pytest.raises(tl.ProfileError, match="has no times"):
        tl.Profile(MODEL).view("time")


def test_a_gap_makes_the_rates_lower_bounds():
    tables = timed(MODEL, step(60))._replace(gaps=(Gap("first/Tanh", "Tanh", "no rule", "", False),))
    found = rows(tables)
    assert {"flops", "gflops_per_second", "intensity"} <= set(found["first"]["lower_bounds"])
    assert not found["second"]["lower_bounds"]


def test_a_layer_that_ran_in_anothers_kernel_says_so():
    found = rows(timed(MODEL, [("second/Relu", "_FusedMatMul", 0, 401)])._replace(peaks=PEAKS))
    assert (found["first"]["time_ms"], found["second"]["time_ms"]) == pytest.approx((0.4, 0.001))
    assert (found["second"]["fused_into"], found["second"]["of_roof"]) == ("first", None)


def test_the_fastest_variant_of_each_layer():
    tables = timed(timed(MODEL, step(60)), step(30, relu=40), variant="other")
    assert {name: row["fastest"] for name, row in rows(tables, "variants").items() if name[0] != "("} == {
        "first": "other",
        "second": "default",
    }
    assert [row["name"] for row in tl.Profile(tables).view("variants").css("#second")] == ["second"]
    assert "other" not in rows(tl.Profile(tables).reset(variants="other").tables, "variants")["first"]


def test_runs_under_other_settings_are_kept_apart():
    def run(threads):
        return timed(MODEL, step(60))._replace(measurements=(Measurement("default", (9,), 1, {"threads": threads}),))

    tables = added(added(added(run("2"), run("1")), run("2")), run("1"))
    assert [(each.variant, each.latencies_ns) for each in tables.measurements] == [
        ("default", (9, 9)),
        ("default+threads=1", (9, 9)),
    ]
    assert len({(timing.variant, timing.step) for timing in tables.timings}) == 4


def findings(tables, kind):
    return [(row["subject"], round(row["share"])) for row in tl.Profile(tables).view("advice") if row["kind"] == kind]


def test_advice_on_time():
    tables = timed(MODEL, step(10, relu=75))._replace(peaks=PEAKS)
    assert findings(tables, "slowest layer") == [("second", 75), ("first", 20)]
    assert findings(tables, "slowest line") == [("net.py:8:build", 75), ("net.py:7:build", 20)]
    assert findings(tables, "under the roof") == [("second", 75)]
    assert not findings(tables, "accelerator utilisation")


def test_advice_on_an_idle_accelerator():
    kernels = [("first/MatMul:MatMul", "", 10, 20), ("first/Tanh:Tanh", "", 20, 20)]
    tables = timed(MODEL, {GPU: [("first/MatMul", "MatMul", 0, 100)], "/device:GPU:0/stream:all": kernels})
    assert findings(tables, "accelerator utilisation") == [("/device:GPU:0", 30)]
