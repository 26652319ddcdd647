"""Random targets in the format of `forms` and `gates`, and what the format says that they mean."""

from hypothesis import strategies as st


@st.composite
def netlists(draw, n, max_gates):
    forms = draw(st.lists(st.lists(st.integers(0, n - 1), min_size=1), min_size=2, max_size=n + 1))
    gates = []
    for _ in range(draw(st.integers(0, max_gates))):
        top = 2 * (len(forms) + len(gates)) + 1
        left, right = top - draw(st.integers(0, min(top, 5))), top - draw(st.integers(0, top))
        gates.append([draw(st.sampled_from(["and", "xor"])), left, right])
    output = 2 * (len(forms) + len(gates)) + 1 - draw(st.integers(0, 3))
    return {"n": n, "forms": forms, "gates": gates, "output": output}


def value(definition, x):
    nodes = [0, *(sum(x >> index & 1 for index in form) % 2 for form in definition["forms"])]

    def read(literal):
        return nodes[literal // 2] ^ literal % 2

    for kind, left, right in definition["gates"]:
        nodes.append(read(left) & read(right) if kind == "and" else read(left) ^ read(right))
    return read(definition["output"])


def truth_table(definition):
    return [value(definition, x) for x in range(1 << definition["n"])]
