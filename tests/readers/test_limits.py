"""Small files that unpack to gigabytes, read by a process that may not have the memory for them."""

import gzip
import resource
import subprocess
import sys
from pathlib import Path

import pytest

from epiloom import simulate

# The cap is set after the imports, which reserve address space in proportion to the machine's cores.
READ = """
import resource, sys
from pathlib import Path
from epiloom import InputError
from epiloom.readers import bed, calls, layout, matrix, reader, scratch, sheet

path = Path(sys.argv[1])
used = int(Path("/proc/self/statm").read_text().split()[5]) * resource.getpagesize()
resource.setrlimit(resource.RLIMIT_DATA, (used + 2 * 2**30,) * 2)
try:
    {}
except InputError as error:
    print(*error.problems)
"""
MATRIX = "matrix.read_matrix(layout.read_layout(path, 'hg19'), ['a', 'b'], 0.01, scratch.Scratch(path.parent), 1)"
CALLS = "calls.save_calls('a', reader.Given(path=path), None, path.with_name('sites'), path.with_name('values'))"


@pytest.mark.skipif(sys.platform != "linux", reason="the cap is Linux's")
@pytest.mark.parametrize(
    ("read", "start", "repeated"),
    [
        (MATRIX, b"probe,a,b\ncg00000029,0.1,0.2\n", b"\n"),
        (MATRIX, b"probe,a,b\n", b"cg00000029,0.1,0.2\n"),
        (CALLS, b"", b"chr1\t10469\t10469\t50\t3\t3\n"),
        ("sheet.read_sheet(path)", b"sample,group\na,b\n", b"\n"),
    ],
    ids=["empty lines", "a matrix's row", "a sample's row", "a sheet's empty lines"],
)
def test_four_gigabytes_of_one_line_are_refused(tmp_path, read, start, repeated):
    member = gzip.compress(repeated * (2**22 // len(repeated)))
    (tmp_path / "a.gz").write_bytes(gzip.compress(start) + member * 1000)
    done = subprocess.run([sys.executable, "-c", READ.format(read), tmp_path / "a.gz"], capture_output=True, text=True)
    assert "which is the limit" in done.stdout, done.stderr


def test_a_failed_write_names_the_path(tmp_path):
    options = simulate.cohort(3000, 12).write(tmp_path) | {"engines": "none", "outdir": tmp_path / "out"}
    done = subprocess.run(
        [Path(sys.executable).with_name("epiloom"), "run", *(f"--{key}={value}" for key, value in options.items())],
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (100_000, 100_000)),
        capture_output=True,
        text=True,
    )
    assert str(tmp_path / "out") in done.stderr and "could not be written (File too large)" in done.stderr
