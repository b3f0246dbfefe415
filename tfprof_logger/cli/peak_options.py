"""`--peaks`, which describes a machine for the time view."""

from __future__ import annotations

import argparse
import re

from tfprof_logger.estimate.roofline import peaks_of
from tfprof_logger.tables.rows import Peaks


def _peaks(text: str) -> Peaks:
    try:
        return peaks_of([float(part) * 1e9 for part in re.split(r"[\s,;]+", text.strip())])
    except ValueError:
        raise argparse.ArgumentTypeError(f"'{text}' is not GFLOP/s and GB/s. Write it as 2000,100") from None


def add_peak_option(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--peaks", type=_peaks, metavar="GFLOPS,GBPS", help="a machine's peak GFLOP/s and GB/s")
