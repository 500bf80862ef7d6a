import io
import json
import tracemalloc
from unittest.mock import patch

import pytest
from hypothesis import given
from hypothesis import strategies as st

from aftercall.cli.importing import json_file
from aftercall.schema.errors import Rejected

REPORTS = [{"id": f"c{n}", "agent_id": "café", "messages": [{"content": 'a "}]\u2028b'}]} for n in range(3)]
LINES = [json.dumps(report, ensure_ascii=False) for report in REPORTS]
LAYOUTS = {
    "lines": lambda reports: "\n".join(map(json.dumps, reports)),
    "array": json.dumps,
    "indented array": lambda reports: json.dumps(reports, indent=2),
    "indented objects": lambda reports: "\n".join(json.dumps(report, indent="\t") for report in reports),
    "joined": lambda reports: "".join(map(json.dumps, reports)),
    "an array a line": lambda reports: "\n".join(json.dumps([report]) for report in reports),
}
VALUES = st.recursive(
    st.none() | st.booleans() | st.floats(allow_nan=False, allow_infinity=False) | st.integers() | st.text(),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(max_size=3), inner, max_size=3),
    max_leaves=8,
)


def read(data, chunk=1 << 14):
    with patch.object(json_file, "_CHUNK_CHARACTERS", chunk):
        found = list(json_file.entries(io.BytesIO(data.encode() if isinstance(data, str) else data)))
    return [e.value for e in found if not e.problem], {e.where: e.problem for e in found if e.problem}


@given(
    st.lists(st.dictionaries(st.text(max_size=3), VALUES, max_size=3), max_size=4),
    st.sampled_from(sorted(LAYOUTS)),
    st.integers(3, 40),
)
def test_every_layout_gives_the_same_reports_wherever_the_chunks_end(reports, layout, chunk):
    assert read(LAYOUTS[layout](reports), chunk) == (reports, {})


@given(st.integers(0, 2), st.integers(1, len(LINES[0]) - 1), st.integers(1, 40))
def test_a_line_cut_anywhere_costs_only_itself(broken, length, chunk):
    lines = [line[:length] if number == broken else line for number, line in enumerate(LINES)]
    reports, problems = read("\n".join(lines), chunk)
    assert reports == REPORTS[:broken] + REPORTS[broken + 1 :]
    assert list(problems) == [f"line {broken + 1}"]


@given(st.text(alphabet='{}[]",: \n\\a1\ufeff', max_size=40))
def test_any_text_gives_objects_or_problems(text):
    objects, problems = read(text)
    assert all(isinstance(each, dict) for each in objects)
    assert all(where.startswith("line ") and problem.endswith((".", "?")) for where, problem in problems.items())


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-32"])
@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r", "\n\n \n"])
def test_files_as_people_save_them(encoding, newline):
    assert read((newline.join(LINES) + newline).encode(encoding)) == (REPORTS, {})


def test_joined_files_may_each_have_a_byte_order_mark():
    assert read(b"".join(f"{line}\n".encode("utf-8-sig") for line in LINES)) == (REPORTS, {})


@pytest.mark.parametrize(
    ("line", "problem"),
    [
        (b"2027-01-02 started", "Not a JSON object."),
        (b"[INFO] started", "Not a JSON object."),
        (b"null", "Not a JSON object."),
        (b"{'id': 1}", "at column 2"),
        (LINES[0].replace("\u2028", "").encode("latin-1"), "Not UTF-8"),
        (b'{"a":' * 200_000, "Nested too deeply."),
        (b'{"a":' + b"1" * 5_000 + b"}", "A number is too long."),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_line_is_told_by_number_and_its_neighbours_are_read(line, problem):
    reports, problems = read(b"%b\n\n%b\n  %b\n" % (LINES[0].encode(), line, LINES[1].encode()))
    assert reports == REPORTS[:2]
    ((where, told),) = problems.items()
    assert where.startswith("line 3")
    assert problem in told


@pytest.mark.parametrize(
    ("broken", "problem"),
    [("c1", "Not valid JSON: invalid char in json text."), ("[" * 100_000, "Nested too deeply.")],
    ids=["bare word", "deep"],
)
def test_broken_json_in_an_array_says_where_reading_stopped(broken, problem):
    reports, problems = read(json.dumps(REPORTS, indent=2).replace('"c1"', broken))
    assert (reports, problems) == (REPORTS[:1], {"line 12": f"{problem} What follows it was not read."})


def test_an_array_on_one_line_says_where_reading_stopped():
    reports, problems = read(f"[{LINES[0]}, null, {LINES[1]}, {{oops}}, {LINES[2]}]")
    assert reports == REPORTS[:2]
    assert problems["line 1 (item 2)"] == "Not a JSON object."
    assert problems["line 1"].endswith("What follows it was not read.")


def test_an_array_that_is_cut_between_items_is_not_taken_for_whole():
    reports, problems = read(f"[\n{LINES[0]},\n")
    assert reports == REPORTS[:1]
    assert "never closed" in problems["line 2"]


def test_a_report_over_the_limit_is_passed_over():
    with patch.object(json_file, "MAX_ENTRY_CHARACTERS", 1 << 20):
        reports, problems = read(f'{{"id": "{"x" * (3 << 20)}"}}\n{LINES[0]}')
    assert (reports, problems) == (REPORTS[:1], {"line 1": "Over the limit of 64 MiB for one entry."})


def test_a_file_that_is_not_text_is_refused():
    with pytest.raises(Rejected, match="not text"):
        read(b"\xff\xfe{\x00\x00\xd8\x00\x00a")


@pytest.mark.parametrize("layout", ["lines", "array"])
def test_memory_does_not_grow_with_the_file(layout):
    file = io.BytesIO(LAYOUTS[layout]([{"id": "x" * 4_000}] * 5_000).encode())
    tracemalloc.start()
    try:
        assert sum(bool(entry.value) for entry in json_file.entries(file)) == 5_000
        assert tracemalloc.get_traced_memory()[1] < 2 << 20
    finally:
        tracemalloc.stop()
