"""The results that TensorFlow and TFLite recorded, through walnut.Operator."""

import json
from pathlib import Path

import numpy as np
import pytest
import walnut

FOLDER = Path(__file__).resolve().parents[1] / "conformance"


def each_case(name):
    cases = json.loads((FOLDER / f"{name}.json").read_text())["cases"]
    return pytest.mark.parametrize("case", cases, ids=[case["name"] for case in cases])


def array(tensor):
    if tensor["dtype"] == "string":
        return np.array([text.encode() for text in tensor["data"]], object).reshape(tensor["shape"])
    data = [float(x) if isinstance(x, str) else x for x in tensor["data"]]
    return np.array(data, tensor["dtype"]).reshape(tensor["shape"])


def exactly(values):
    """The repr tells 0.0 from -0.0, and makes all NaNs equal."""
    return values.dtype, values.shape, repr(values.tolist())


def exported_rows(outputs, reserved):
    keys, values = outputs["keys"].tolist(), outputs["values"].tolist()
    return sorted(repr(row) for row in zip(keys, values, strict=True) if row[0] not in reserved)


@each_case("lookup")
def test_lookup(case, tmp_path):
    for name, contents in case.get("files", {}).items():
        (tmp_path / name).write_bytes(contents.encode())
    creators, handles, reserved = {}, {}, {}

    for step in case["steps"]:
        inputs = {
            name: handles[one["handle"]] if "handle" in one else array(one) for name, one in step["inputs"].items()
        }
        if "filename" in inputs and inputs["filename"].shape == () and inputs["filename"].item():
            inputs["filename"] = np.array(bytes(tmp_path) + b"/" + inputs["filename"].item(), object)
        node = step.get("node")
        try:
            operator = creators.get(node) or walnut.Operator(step["op"], step["attrs"], node)
            outputs = operator(inputs)
        except walnut.Error as error:
            assert error.code == step.get("error"), (step, error)
            continue

        assert "error" not in step and outputs.keys() == step["outputs"].keys(), step
        if node:
            creators[node], handles[node] = operator, outputs["table_handle"]
            reserved[node] = [key.ravel().tolist() for key in inputs.values()]
        expected = {name: array(one) for name, one in step["outputs"].items() if "data" in one}
        if "compare" in step:
            skipped = reserved[step["inputs"]["table_handle"]["handle"]] if step["compare"] == "dense_buckets" else []
            assert exported_rows(outputs, skipped) == exported_rows(expected, skipped), step
        for name, values in expected.items():
            compared = 2 if "compare" in step else 3
            assert exactly(outputs[name])[:compared] == exactly(values)[:compared], step


@each_case("wals")
def test_wals(case):
    for step in case["steps"]:
        operator = walnut.Operator(step["op"], step["attrs"])
        inputs = {name: array(tensor) for name, tensor in step["inputs"].items()}
        if "error" in step:
            with pytest.raises(walnut.Error) as raised:
                operator(inputs)
            assert raised.value.code == step["error"]
            continue
        for name, got in operator(inputs).items():
            want = array(step["outputs"][name])
            np.testing.assert_allclose(got, want, rtol=0, atol=2e-5 * (1 + np.abs(want).max(initial=0)), strict=True)


@each_case("rnn")
def test_rnn(case):
    weights = {name: array(case[name]) for name in case if name.endswith("weights")}
    scales = {name: case[name] for name in case if name.endswith("_scale")}
    bias, state = array(case["bias"]), array(case["initial_hidden_state"])
    operator = walnut.Operator("RnnBatchStep", {"activation": case["activation"]})
    packed = {name: (matrix, scales[f"{name}_scale"]) if scales else matrix for name, matrix in weights.items()}
    cell = walnut.RnnCell(**packed, bias=bias, activation=case["activation"])
    tolerance = 1e-4 if case["kind"] == "hybrid" else 2e-5

    for step in case["steps"]:
        inputs = {name: array(tensor) for name, tensor in step.items() if name != "output"} | {"hidden_state": state}
        want = array(step["output"])
        for got in operator({**inputs, **weights, **scales, "bias": bias})["output"], cell.step(**inputs):
            np.testing.assert_allclose(got, want, rtol=tolerance, atol=tolerance, strict=True)
        state = want
