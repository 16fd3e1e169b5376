import cv2
import numpy as np
import pytest
from sklearn.svm import SVC

from streetloc import load_recipe
from streetloc.features.building_filter import fit_svm, rank_features, weigh
from streetloc.features.extraction import load_extractor
from streetloc.features.reduction import unit
from streetloc.features.segmenter import SEGMENTERS, Segmenter, choose_examples, is_wanted, label_at
from streetloc.training.masks import labelled_images, read_mask

SETTINGS = load_recipe("paper").filter


def test_the_fast_svm_agrees_with_the_exact_one_on_a_curved_boundary():
    random = np.random.default_rng(0)
    vectors = unit(random.normal(size=(5000, 6)).astype(np.float32))
    wanted = vectors[:, 0] * vectors[:, 1] + random.normal(0, 0.03, 5000) > 0
    fast = fit_svm(vectors[:3000], wanted[:3000])
    exact = (
        SVC(gamma=float(fast.gamma[0])).fit(vectors[:3000], wanted[:3000]).decision_function(vectors[3000:])
    )
    assert np.mean((fast(vectors[3000:]) > 0) == wanted[3000:]) > 0.85
    for threshold in (0, -0.5):
        assert np.mean((fast(vectors[3000:]) > threshold) == (exact > threshold)) >= 0.97


@pytest.mark.parametrize("only", [True, False])
def test_a_sample_of_one_class_keeps_everything(only):
    vectors = unit(np.random.default_rng(0).normal(size=(50, 6)).astype(np.float32))
    decisions = fit_svm(vectors, np.full(50, only))(vectors)
    assert (decisions > SETTINGS.threshold).all()
    assert weigh(decisions, SETTINGS).min() == 1


def test_those_that_pass_are_ranked_by_merit_and_then_the_rest_by_nearness():
    decisions, merit = np.array([[-2, 1, -0.4, 3, -0.6]]), np.array([[9, 2, 3, -1, 0]])
    assert rank_features(decisions, merit, -0.5).tolist() == [[2, 1, 3, 4, 0]]
    assert rank_features(decisions, merit, 2).tolist() == [[3, 1, 2, 4, 0]]


def test_a_static_filter_learns_from_most_of_what_moves_and_from_no_feature_twice():
    labels = np.random.default_rng(0).choice([0, 1, 8], 100_000, p=[0.45, 0.5, 0.05])
    rows = choose_examples(labels, "static")
    assert (np.diff(rows) > 0).all()
    assert np.sum(labels[rows] == 8) > 0.8 * np.sum(labels == 8)
    assert np.mean(labels[rows] == 8) > 0.15
    assert choose_examples(labels[:40], "static").tolist() == list(range(40))
    assert len(choose_examples(labels, "building")) == len(labels)


def label_camvid(shared_data, name):
    """Return the labels that a shipped segmenter gives the patches of CamVid's test scenes, and the true ones."""
    pairs, backbone = labelled_images(shared_data / "camvid" / "test")[::6], SEGMENTERS[name].backbone
    views = [cv2.resize(cv2.imread(str(image))[..., ::-1], (336, 252)) for image, _ in pairs]
    features = load_extractor(backbone, "cpu")(views)
    truth = [label_at(read_mask(mask), f) for (_, mask), f in zip(pairs, features, strict=True)]
    return np.concatenate(Segmenter(name, backbone, "cpu")(views, features)), np.concatenate(truth)


def test_the_camvid_segmenter_finds_buildings(shared_data):
    labels, truth = label_camvid(shared_data, "camvid")
    found = is_wanted(labels, "building")
    assert found[truth == 1].mean() >= 0.855
    assert np.mean(truth[found & (truth != 11)] == 1) >= 0.793


def test_the_open_segmenter_tells_buildings_from_sky_road_and_cars(shared_data):
    labels, truth = label_camvid(shared_data, "open")
    kept = is_wanted(labels, "static")
    assert kept[truth == 1].mean() > 0.9
    assert max(kept[truth == transient].mean() for transient in (0, 3, 8)) < 0.2
