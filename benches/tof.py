"""Times `tof FILE` against `jq -c . FILE`, and measures the proxy's memory over 100,000 calls.

Usage, on Linux: cargo build --release --bin tof && python3 benches/tof.py target/release/tof
"""

import json
import random
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

CALL_COUNT = 100_000
# Every Nth call exceeds the budget, so that its result is truncated and stored.
LARGE_RESULT_INTERVAL = 50
WORDS = ["printer", "offline", "cannot", "log", "in", "invoice", "late", "reset", "café", "order"]


def generate_tickets(count, seed):
    rng = random.Random(seed)
    return [
        {
            "id": number,
            "subject": " ".join(rng.choices(WORDS, k=6)),
            "state": rng.choice(["open", "closed", "waiting"]),
            "score": round(rng.random(), 4),
            "owner": {"login": f"user{rng.randrange(500)}", "admin": rng.random() < 0.1},
            "tags": rng.sample(WORDS, rng.randrange(3)),
        }
        for number in range(count)
    ]


def time_command(command):
    start = time.perf_counter()
    subprocess.run(command, stdout=subprocess.DEVNULL, check=True)
    return time.perf_counter() - start


def compare_with_jq(tof):
    print("|File|tof|jq -c .|tof / jq|\n|-|-|-|-|")
    for row_count, run_count in [(61, 201), (298_000, 5)]:
        with tempfile.NamedTemporaryFile("w", suffix=".json") as file:
            json.dump(generate_tickets(row_count, seed=1), file)
            file.flush()
            # Alternate the commands, so that load spikes affect both.
            commands = [[tof, file.name], ["jq", "-c", ".", file.name]]
            times = [[time_command(command) for command in commands] for _ in range(run_count)]
            columns = zip(*times, strict=True)
            tof_ms, jq_ms = (1000 * statistics.median(column) for column in columns)
            print(f"|{file.tell():,} bytes|{tof_ms:.1f} ms|{jq_ms:.1f} ms|{tof_ms / jq_ms:.2f}|")


def run_mock_server():
    """Returns a distinct result for each call, so that the store cannot deduplicate them."""
    small = generate_tickets(5, seed=2)
    large = generate_tickets(600, seed=3)
    for line in sys.stdin:
        call = json.loads(line)["id"]
        data = {"call": call, "tickets": small if call % LARGE_RESULT_INTERVAL else large}
        result = {"content": [{"type": "text", "text": json.dumps(data)}]}
        print(json.dumps({"jsonrpc": "2.0", "id": call, "result": result}), flush=True)


def read_resident_mib(process):
    lines = Path(f"/proc/{process.pid}/status").read_text().splitlines()
    return next(int(line.split()[1]) for line in lines if line.startswith("VmRSS")) / 1024


def measure_proxy_memory(tof):
    print("\n|Calls|Resident memory of the proxy|Time|\n|-|-|-|")
    command = [tof, "proxy", "--", sys.executable, __file__, "--serve"]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen(command, **pipes) as proxy:
        start = time.perf_counter()
        for call in range(1, CALL_COUNT + 1):
            request = {"id": call, "method": "tools/call", "params": {"name": "tickets"}}
            print(json.dumps({"jsonrpc": "2.0", **request}), file=proxy.stdin, flush=True)
            text = json.loads(proxy.stdout.readline())["result"]["content"][0]["text"]
            assert text.startswith(f"- call: {call}\n"), text
            if call % (CALL_COUNT // 10) == 0:
                elapsed = time.perf_counter() - start
                print(f"|{call:,}|{read_resident_mib(proxy):.1f} MiB|{elapsed:.1f} s|")


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    elif sys.argv[1] == "--serve":
        run_mock_server()
    else:
        compare_with_jq(sys.argv[1])
        measure_proxy_memory(sys.argv[1])
