import numpy as np
import pytest

import wgconv
from tests.frontends.onnx.models import assert_agrees, save


@pytest.mark.parametrize(("mode", "least"), [("TF", 2), ("IDF", 1), ("TFIDF", 1)])
def test_n_grams_are_counted_as_onnxruntime_does(mode, least, tmp_path, device):
    path = save(
        tmp_path,
        f"""(int64[n, c] x) => (float[n, 7] y) {{
            y = TfIdfVectorizer<
                mode = "{mode}", min_gram_length = {least}, max_gram_length = 3, max_skip_count = 1,
                pool_int64s = [0, 2, 0, 1, 1, 1, 2, 0, 0, 1, 2, 1, 1, 0], ngram_counts = [0, 2, 8],
                ngram_indexes = [6, 0, 5, 1, 2, 4, 3], weights = [1.0, 2.0, 3.0, 4.0, 5.0, 6.0, 7.0]
            >(x)
        }}""",
    )
    tokens = np.random.default_rng(0).integers(3, size=(3, 12))
    assert_agrees(wgconv.load(path, device=device), path, tokens)
