"""Holds `timeline` against the expected totals of real traces, and measures it on a large one.

FOLDER has each trace as NAME/ or NAME.tar.xz, with the totals of its heaviest lines in
NAME.lines.csv, and the cycles of the hot loops in loops.csv. Exits with 1 if a figure differs.
Build first: cargo build --release
"""

import argparse
import csv
import json
import os
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

Json = dict[str, Any]

LINE_FIELDS = {
    "instructions": "instructions",
    "hits": "hits",
    "latency": "latency_cycles",
    "stall": "stall_cycles",
    "idle": "idle_cycles",
    "issued": "issued_samples",
    "stalled": "stalled_samples",
}
LOOP_FIELDS = {
    "iterations_timed": "iterations",
    "cycles_mean": "cycles_mean",
    "cycles_median": "cycles_median",
    "cycles_from_totals": "cycles_from_totals",
}
BODY_INSTRUCTIONS, ITERATIONS, STEP_CLOCKS = 200, 1000, 4


def timeline(gfxlens: Path, trace: Path) -> Json:
    command = [str(gfxlens), "timeline", str(trace), "--format", "json"]
    report: Json = json.loads(subprocess.run(command, stdout=subprocess.PIPE, check=True).stdout)
    return report


def rows(path: Path) -> list[dict[str, str]]:
    with path.open(newline="") as file:
        return list(csv.DictReader(file))


def unpacked(folder: Path, name: str, scratch: Path) -> Path:
    if (folder / name).is_dir():
        return folder / name
    (scratch / name).mkdir()
    subprocess.run(["tar", "-xf", folder / f"{name}.tar.xz", "-C", scratch / name], check=True)
    return scratch / name


def compare(what: str, expected: dict[str, str], found: Json, fields: dict[str, str]) -> list[bool]:
    """For each figure that is expected, whether it is the one that was found."""
    agreements = []
    for column in fields.keys() & expected.keys():
        value = found.get(fields[column])
        agreements.append(value is not None and round(value, 1) == float(expected[column]))
        if not agreements[-1]:
            print(f"{what}: {column} is {value}, and not {expected[column]}", file=sys.stderr)
    return agreements


def compare_lines(report: Json, expected: Path) -> list[bool]:
    def source(line: Json) -> str:
        return f"{line['source_file']}:{line['source_line']}" if line["source_file"] else ""

    lines = {source(line): line for line in report["traces"][0]["lines"]}
    return [
        agrees
        for row in rows(expected)
        for agrees in compare(row["source"], row, lines.get(row["source"], {}), LINE_FIELDS)
    ]


def compare_waits(report: Json) -> list[bool]:
    """For each wait, whether the decoder too says that it awaits the access that is charged."""
    folder = Path(report["traces"][0]["file"])
    addresses = [row[5] for row in json.loads((folder / "code.json").read_text())["code"]]
    listed = {
        (addresses[wait], addresses[access])
        for file in folder.glob("se*_wv*.json")
        for wait, accesses in json.loads(file.read_text())["wave"]["waitcnt"] or []
        for access, _ in accesses
    }
    waits = report["traces"][0]["waits"] if listed else []
    return [(wait["address"], wait["access"]["address"]) in listed for wait in waits]


def check_samples(gfxlens: Path, folder: Path, scratch: Path) -> bool:
    loops = {row["trace"]: row for row in rows(folder / "loops.csv")}
    titles = ["Figures that agree", "Waits that agree", "Measured", "Modelled", "Error", "Slow"]
    print(f"| Trace | {' | '.join(titles)} |\n|---{'|--:' * len(titles)}|")
    all_agree = True
    for expected in sorted(folder.glob("*.lines.csv")):
        name = expected.name.removesuffix(".lines.csv")
        trace = unpacked(folder, name, scratch)
        report = timeline(gfxlens, trace)
        agreements, cycles = compare_lines(report, expected), "| | |"
        for stats in trace.rglob("stats_*.csv"):
            agreements += compare_lines(timeline(gfxlens, stats), expected)
        if name in loops:
            (loop,) = (x for x in report["loops"] if x["label"] == loops[name]["first_address"])
            agreements += compare(name, loops[name], loop["measured"], LOOP_FIELDS)
            measured, modelled = loop["measured"]["cycles_median"], loop["cycles"]
            cycles = f"{measured:,.0f} | {modelled:,} | {modelled / measured - 1:+.1%}"
            cycles += f" | {loop['cycles_slow_memory']:,}"
        waits = compare_waits(report)
        counts = (f"{sum(each):,} of {len(each):,}" if each else "" for each in (agreements, waits))
        print(f"| {name} | {' | '.join(counts)} | {cycles} |")
        all_agree &= all(agreements)
    return all_agree


def generate(folder: Path, megabytes: int) -> tuple[int, int]:
    """One loop, run by as many waves as fill the size. Returns their count and the bytes of one."""
    texts = ["global_load_dword v1, v[2:3], off", "s_waitcnt vmcnt(0)"]
    texts += ["v_add_f32_e32 v4, v1, v4"] * (BODY_INSTRUCTIONS - 3)
    texts += [f"s_cbranch_scc1 {2**16 - BODY_INSTRUCTIONS - 1}", "s_endpgm"]
    order = [*range(BODY_INSTRUCTIONS)] * ITERATIONS + [BODY_INSTRUCTIONS]
    steps = [[STEP_CLOCKS * at, 6, 0, STEP_CLOCKS, row] for at, row in enumerate(order)]
    end = STEP_CLOCKS * len(steps)
    content = {"begin": 0, "end": end, "instructions": steps}
    wave = json.dumps({"num_insts": len(steps), "wave": content}, separators=(",", ":"))
    count = -(-megabytes * 10**6 // len(wave))
    folder.mkdir()
    index = {}
    for engine in range(count):
        name = f"se{engine}_sm0_sl0_wv0.json"
        (folder / name).write_text(wave)
        index[engine] = {0: {0: {0: [name, 0, end]}}}
    (folder / "filenames.json").write_text(json.dumps({"gfxip": 9, "wave_filenames": index}))
    hits = [count * ITERATIONS] * BODY_INSTRUCTIONS + [count]
    code = [
        [text, 0, at, "", 1, 4 * (at + (at > 0)), hits[at], STEP_CLOCKS * hits[at], 0, 0]
        for at, text in enumerate(texts)
    ]
    (folder / "code.json").write_text(json.dumps({"code": code}))
    return count, len(wave)


def peak_resident_mib(gfxlens: Path, trace: Path) -> float:
    """Sampled each millisecond, since the usage of a child includes the size of its parent."""
    peak_kib = 0
    with subprocess.Popen([gfxlens, "timeline", trace], stdout=subprocess.DEVNULL) as process:
        while process.poll() is None:
            for line in Path(f"/proc/{process.pid}/status").read_text().splitlines():
                if line.startswith("VmHWM:"):
                    peak_kib = int(line.split()[1])
            time.sleep(0.001)
    return peak_kib / 1024


def measure_large(gfxlens: Path, scratch: Path, sizes_mb: list[int]) -> bool:
    print("\n| Folder, MB | Wave files | One, MB | CPU, s | Peak resident, MiB |")
    print("|--:|--:|--:|--:|--:|")
    all_agree = True
    for megabytes in sizes_mb:
        folder = scratch / "ui_output_agent_1_dispatch_1"
        count, wave_bytes = generate(folder, megabytes)
        before = os.times()
        measured = timeline(gfxlens, folder)["loops"][0]["measured"]
        after = os.times()
        seconds = sum(after[2:4]) - sum(before[2:4])
        expected = {
            "iterations_timed": str(count * (ITERATIONS - 1)),
            "cycles_median": str(STEP_CLOCKS * BODY_INSTRUCTIONS),
        }
        all_agree &= all(compare(folder.name, expected, measured, LOOP_FIELDS))
        sizes = f"{count * wave_bytes / 1e6:.0f} | {count} | {wave_bytes / 1e6:.1f}"
        print(f"| {sizes} | {seconds:.1f} | {peak_resident_mib(gfxlens, folder):.0f} |")
        shutil.rmtree(folder)
    return all_agree


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, metavar="FOLDER")
    default = Path(__file__).resolve().parents[1] / "target/release/gfxlens"
    parser.add_argument("--gfxlens", type=Path, default=default)
    parser.add_argument("--megabytes", type=int, nargs="*", default=[70, 700])
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        samples_agree = check_samples(arguments.gfxlens, arguments.folder, Path(scratch))
        large_agree = measure_large(arguments.gfxlens, Path(scratch), arguments.megabytes)
    sys.exit(0 if samples_agree and large_agree else 1)


if __name__ == "__main__":
    main()
