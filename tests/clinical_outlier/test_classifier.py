import copy

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from sklearn.metrics import precision_recall_fscore_support

from epiloom import InputError
from epiloom.support import store
from epiloom_clinical_outlier import training, validation
from studies.clinical_cohort import simulate

# umap-learn compiles for half a minute in each process that uses it.
pytestmark = pytest.mark.xdist_group("umap")


@pytest.fixture(scope="module")
def labelled():
    return simulate(probes=10_000)


@pytest.fixture(scope="module")
def trained(labelled):
    return labelled.screen(labels="diagnosis")


@pytest.mark.slow
def test_held_out_accuracy_on_the_papers_class_sizes(trained):
    overall = trained.result.tables["classifier/accuracy.tsv"].iloc[0]
    assert overall["n"] >= 55 and overall["accuracy"] >= 0.96


@pytest.mark.slow
def test_nothing_is_learned_from_the_test_samples(labelled, trained):
    spoilt = copy.deepcopy(labelled)
    test = spoilt.sheet["sample"].isin(trained.model.private["test"]).to_numpy()
    spoilt.beta[:, test] = 1 - spoilt.beta[:, test]
    np.testing.assert_equal(spoilt.screen(blocks=3, labels="diagnosis").model.arrays, trained.model.arrays)


@pytest.mark.slow
def test_it_predicts_the_same_after_reloading_and_alone(labelled, trained, tmp_path):
    store.save_model(tmp_path / "reference", "clinical-outlier", trained.model)
    stored = store.load_model(tmp_path / "reference", "clinical-outlier")
    for column in 150, 230, 280:
        ((name, alone),) = labelled.keep([column]).screen(stored=stored).samples.items()
        pd.testing.assert_frame_equal(alone.rows["samples"], trained.samples[name].rows["samples"], check_exact=True)
        assert alone.rows["samples"].filter(like="probability_").sum(axis=None) == pytest.approx(1)


@pytest.mark.slow
def test_the_reference_holds_no_name_and_nothing_by_person(labelled, trained, tmp_path):
    store.save_model(tmp_path / "reference", "clinical-outlier", trained.model)
    content = (tmp_path / "reference").read_bytes()
    assert not any(name.encode(code) in content for name in labelled.sheet["sample"] for code in ("ascii", "utf-32-le"))
    controls, patients = (len(trained.model.private[key]) for key in ("members", "trained"))
    sizes = {size for array in trained.model.arrays.values() if array.ndim > 1 for size in array.shape}
    assert not sizes & {controls, controls + patients}


@pytest.mark.slow
def test_a_small_class_is_refused():
    with pytest.raises(InputError, match="at least 8 samples in each class of 'diagnosis', but 'FXS' has 7"):
        simulate(20, {"BWS2": 8, "FXS": 7}).screen(labels="diagnosis")


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@pytest.mark.parametrize("classes", [2, 3])
@pytest.mark.parametrize("name", training.candidates(1))
@pytest.mark.slow
def test_stored_arrays_predict_as_scikit_learn_does(name, classes):
    x, y = np.random.default_rng(1).normal(size=(70, 5)), np.arange(60) % classes
    model = training.candidates(1)[name].fit(x[:60] + y[:, None], y)
    stored = training.as_arrays(model)
    np.testing.assert_allclose([stored.probabilities(row) for row in x[60:]], model.predict_proba(x[60:]), atol=1e-9)


@pytest.mark.slow
def test_the_filter_leaves_one_of_each_set_of_near_copies():
    rng = np.random.default_rng(1)
    x = np.repeat(rng.normal(size=(200, 4)), 3, axis=1) + rng.normal(0, 0.1, (200, 12))
    assert (training.uncorrelated(x) // 3).tolist() == [0, 1, 2, 3]


@pytest.mark.slow
def test_metrics_are_those_of_scikit_learn_with_exact_intervals():
    truth, guess = np.random.default_rng(1).choice(list("abc"), (2, 50))
    found = validation.metrics(validation.confusion(truth, guess, list("abc")), list("abc"))
    np.testing.assert_allclose(
        found[["precision", "recall", "f1", "n"]].T, precision_recall_fscore_support(truth, guess, average=None)
    )
    exact = stats.binomtest(np.sum((truth == "a") & (guess == "a")), np.sum(truth == "a")).proportion_ci()
    assert found.loc[0, ["recall_low", "recall_high"]].tolist() == pytest.approx(list(exact))
