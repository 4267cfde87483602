import numpy as np
import onnx
import pytest
from hypothesis import given
from hypothesis import strategies as st
from onnx import helper

import bestshot
from bestshot.identity.index import Index
from bestshot.identity.recogniser import ArcFace
from bestshot.identity.threshold import Threshold
from bestshot.inference.manifest import MANIFEST


def test_the_index_finds_a_likeness_among_many():
    rng, index = np.random.default_rng(0), Index()
    vectors = rng.standard_normal((50_000, 256), np.float32) / 16
    for rows in np.array_split(np.arange(len(vectors)), [1, 2, 700, 30_000]):
        index.add(rows + 7, vectors[rows])
    queries = {row: 0.6 * vectors[row] + 0.8 * rng.standard_normal(256) / 16 for row in range(0, 50_000, 500)}
    assert len(index) == 50_000 and all(row + 7 in index.candidates(query) for row, query in queries.items())


@given(st.integers(0, 10**7), st.integers(0, 10**7), st.floats(1e-9, 0.5))
def test_the_threshold_never_falls_as_the_store_grows(first, second, rate):
    threshold = Threshold(MANIFEST["recogniser"], bestshot.Settings(false_match_rate=rate))
    assert 0 < threshold.among(min(first, second)) <= threshold.among(max(first, second)) < 1


def test_a_hundredfold_store_is_as_strict_as_a_hundredth_of_the_rate():
    def among(count, rate):
        return Threshold(MANIFEST["recogniser"], bestshot.Settings(false_match_rate=rate)).among(count)

    assert among(10_000, 0.01) == pytest.approx(among(100, 0.0001)) and among(10_000, 0.01) > among(100, 0.01)


def test_a_recogniser_that_scales_its_own_input_gets_plain_pixels(shared, portraits, tmp_path):
    plain = shared / "models" / "mbf_espressif.onnx"
    model = onnx.load(plain)
    graph, inner = model.graph, model.graph.input[0].name
    graph.initializer.extend(
        helper.make_tensor(n, onnx.TensorProto.FLOAT, [], [v]) for n, v in (("m", 127.5), ("s", 1 / 127.5))
    )
    graph.node.insert(0, helper.make_node("Mul", ["centred", "s"], [inner]))
    graph.node.insert(0, helper.make_node("Sub", ["raw", "m"], ["centred"]))
    graph.input[0].name = "raw"
    onnx.save(model, tmp_path / "scaling.onnx")
    face = portraits[0][45:157, 45:157]
    assert ArcFace(tmp_path / "scaling.onnx")(face) @ ArcFace(plain)(face) > 0.9999
