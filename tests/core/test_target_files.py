import pytest
from aigverse import algorithms, generators, io
from hypothesis import given
from hypothesis import strategies as st

from shared.errors import InputError
from shared.targets.loading import LogicFile, load_target
from tests import brute_force

# Each is x0 & ~x1 | x2, and the second output of those that have several.
FILES = {
    ".aag": "aag 5 3 0 2 2\n2\n4\n6\n8\n11\n10 9 7\n8 2 5\ni0 a\no0 half\no1 y\nc\nby hand\n",
    ".aig": "aig 5 3 0 2 2\n8\n11\n\x03\x03\x01\x02o1 y\n",
    ".cnf": "c two clauses\np cnf 3 2\n1 3 0\n-2\n3 0\n%\n0\n",
    ".pla": "# cubes\n.i 3\n.o 2\n.ilb a b c\n.ob half y\n.p 2\n10- 11\n--1 | 01\n.e\n",
    ".v": """`timescale 1ns/1ps
        module top(a, \\b[0] , c, half, y); // ports
          input c, \\b[0] , a; output half, y; (* keep *) wire low;
          or #1 last(y, half, c); /* out of order */ not (low, \\b[0] );
          assign half = a & low;
        endmodule""",
}
EXPECTED = [0, 1, 0, 0, 1, 1, 1, 1]


def table(target):
    return target(brute_force.all_inputs(target.n)).tolist()


@pytest.fixture
def load(tmp_path):
    def write_and_load(suffix, text, output=""):
        (tmp_path / f"f{suffix}").write_bytes(text.encode())
        return load_target(f"{tmp_path}/f{suffix}{output}")

    return write_and_load


@pytest.mark.parametrize("suffix", FILES)
def test_each_format_gives_the_function_by_index_or_name(load, suffix):
    for output in ["", "#0"] if suffix == ".cnf" else ["#1", "#y"]:
        assert table(load(suffix, FILES[suffix], output)) == EXPECTED


@pytest.mark.parametrize("ending", [" \r\n\r\n", "\r"])
@pytest.mark.parametrize("suffix", [".aag", ".cnf", ".pla", ".v"])
def test_text_may_have_a_byte_order_mark_and_any_line_endings(load, suffix, ending):
    text = "\ufeff" + FILES[suffix].replace("\n", ending)
    assert table(load(suffix.upper(), text, "" if suffix == ".cnf" else "#y")) == EXPECTED


@pytest.mark.parametrize(("suffix", "write"), [(".aig", io.write_aiger), (".v", io.write_verilog)])
def test_another_tools_files_agree_with_its_own_simulation(tmp_path, suffix, write):
    network = generators.ripple_carry_multiplier(4)
    write(network, tmp_path / f"f{suffix}")
    for index, expected in enumerate(algorithms.simulate(network)):
        found = table(load_target(tmp_path / f"f{suffix}", output=index))
        assert "".join(map(str, found[::-1])) == expected.to_binary()


@pytest.mark.parametrize(
    ("body", "f"),
    [
        ("assign y = a[0] | a[1] & b[1] ^ b[2];", lambda a, b: a | (a >> 1 & b) ^ b >> 1),
        ("assign y = a[1] ? b[1] : a[0] ? 1'b1 : 0;", lambda a, b: b if a >> 1 else a),
        ("assign y = &(a ~^ {b[2], b[1]});", lambda a, b: a == b),
        ("assign y = !a || ^b && 1;", lambda a, b: not a or b in (1, 2)),
        (
            "wire [2:0] w = {a, 1'h0} ^ 3'b011; nand (y, w[1], w[0], b[2]);",
            lambda a, b: a & 1 or b < 2,
        ),
    ],
)
def test_verilog_means_what_the_language_says(load, body, f):
    target = load(".v", f"module m(input [1:0] a, input wire [1:2] b, output y); {body} endmodule")
    assert table(target) == [int(f(x & 3, x >> 2)) & 1 for x in range(16)]


@pytest.mark.parametrize(
    ("suffix", "text", "expected"),
    [
        (".cnf", "p cnf 2 1\nx1 -2 0", [1, 0, 0, 1]),
        (".cnf", "p cnf 1 0", [1, 1]),
        (".pla", ".i 2\n.o 1\n.type esop\n1- 1\n-1 1", [0, 1, 1, 0]),
        (".pla", ".i 2\n.o 1\n.type fr\n1- 1\n0- 0", [0, 1, 0, 1]),
        (".pla", ".i 2\n.o 1\n.type f\n11 1\n00 -", [0, 0, 0, 1]),
        (".aag", "aag 2 2 0 1 0\n4\n2\n4", [0, 1, 0, 1]),
    ],
)
def test_dialects(load, suffix, text, expected):
    assert table(load(suffix, text)) == expected


MODULE = "module m(a, y); input a; output y; {} endmodule "


@pytest.mark.parametrize(
    ("suffix", "text", "output", "cause"),
    [
        (".aag", FILES[".aag"], "", "2 outputs.*FILE#OUTPUT.*0 to 1.*half or y"),
        (".aag", FILES[".aag"], "#2", "no output '2'"),
        (".aag", FILES[".aag"].replace("half", "1"), "#1", "could mean number 0 or 1"),
        (".aag", "aag 2 1 1 1 0\n2\n4 2\n4", "", "latches"),
        (".aag", "aag 2 1 0 1 1\n2\n4\n4 2 400", "", "nothing drives the signal 400"),
        (".aag", "aag 2 1 0 1 1\n2\n4\n4 2 5", "", "depends on itself"),
        (".aig", "aig 999999999999 1 0 1 999999999998\n4\n\x01", "", "500,000 gates"),
        (".aig", "aig 9 1 0 1 8\n4\n\x01", "", "than its header says"),
        (".aig", "aig 2000 2000 0 1 0\n2\n", "", "1 to 1,024"),
        (".cnf", "p cnf 3 2\n1 3 0\n", "", "counts 2 clauses, but there are 1"),
        (".cnf", "p cnf 3 1\n1 4 0\n", "", "line 2 has variable 4"),
        (".cnf", "p cnf 3 1\n1 2 0\n3", "", "cut short"),
        (".pla", ".i 3\n.o 1\n11 1", "", "line 3 must have 3 inputs"),
        (".pla", ".i 2\n.o 1\n11 1\n00 -", "", "don't-cares"),
        (".pla", ".i 2\n.o 1\n.type fr\n11 1\n00 0", "", "don't-cares"),
        (".v", MODULE.format("assign y = a & b;"), "", "nothing drives the signal b"),
        (".v", MODULE.format("assign y = a, y = ~a;"), "", "y is driven twice"),
        (".v", MODULE.format("assign y = a + a;"), "", "line 1: found '[+]'"),
        (".v", MODULE.format("always @(a) y = a;"), "", "'always'.*synthesise"),
        (".v", MODULE.format("assign y = {a, a};"), "", "widths equal"),
        (".v", MODULE.format("wire [99999999:0] w; assign y = &w;"), "", "the limit"),
        (".v", MODULE.format("assign y = a;") * 2, "", "flatten"),
        (".json", '{"n": 1, "expression": "x0"}', "#y", "one output"),
    ],
)
def test_faults_are_named(load, suffix, text, output, cause):
    with pytest.raises(InputError, match=cause):
        load(suffix, text, output)


@given(st.sampled_from(list(FILES)), st.data())
def test_a_damaged_file_is_read_or_refused(suffix, data):
    content = FILES[suffix].encode()
    start, size = data.draw(st.integers(0, len(content))), data.draw(st.integers(0, 3))
    patch = data.draw(st.text("019-x[](),; \n\x80", max_size=2)).encode("latin-1")
    try:
        target = (
            LogicFile(suffix, content[:start] + patch + content[start + size :])
            .design()
            .target("0")
        )
    except InputError as error:
        assert len(str(error)) < 300
    else:
        assert len(target(brute_force.all_inputs(1))) == 2


def test_a_hash_elsewhere_is_part_of_the_path(tmp_path):
    (tmp_path / "run#1.cnf").write_text(FILES[".cnf"])
    assert table(load_target(tmp_path / "run#1.cnf")) == EXPECTED
