import numpy as np
import pytest

from odexp.evaluation.best_setting import best_setting


def best_first(scores):
    return scores[:, np.argsort(-scores.mean(axis=0))]


def test_among_equal_settings_the_winners_lead_is_taken_away():
    grids = [best_first(np.random.default_rng(seed).normal(0.8, 0.1, (40, 30))) for seed in range(60)]
    verdicts = list(map(best_setting, grids))
    assert np.mean([scores[:, 0].mean() for scores in grids]) > 0.825
    assert np.mean([verdict.corrected for verdict in verdicts]) == pytest.approx(0.8, abs=0.005)
    assert np.mean([verdict.is_tied.mean() for verdict in verdicts]) > 0.9


def test_it_agrees_with_the_bootstrap_written_out():
    rng = np.random.default_rng(1)
    scores = best_first(rng.normal(np.linspace(0.7, 0.8, 6), 0.2, (30, 6)))
    estimates = []
    for _ in range(4000):
        drawn = rng.integers(30, size=30)
        estimates.append(np.delete(scores, drawn, axis=0)[:, scores[drawn].mean(axis=0).argmax()].mean())
    verdict = best_setting(scores)
    assert verdict.corrected == pytest.approx(np.mean(estimates), abs=0.005)
    assert verdict.interval == pytest.approx(np.quantile(estimates, [0.025, 0.975]), abs=0.015)


def test_a_clear_winner_keeps_its_score_and_only_its_twins():
    winner = np.random.default_rng(2).uniform(0.7, 1, 50)
    verdict = best_setting(np.column_stack([winner, winner, winner - 0.1]))
    assert verdict.corrected == pytest.approx(winner.mean(), abs=0.002)
    assert verdict.is_tied.tolist() == [True, True, False]
    errors = best_setting(1 - np.column_stack([winner, winner, winner - 0.1]), sign=-1)
    assert errors.corrected == pytest.approx(1 - verdict.corrected) and errors.is_tied.tolist() == [True, True, False]


def test_a_patients_second_photograph_of_the_same_score_adds_no_certainty():
    scores = best_first(np.random.default_rng(3).normal(np.linspace(0.7, 0.8, 6), 0.15, (30, 6)))
    once, twice = best_setting(scores), best_setting(np.repeat(scores, 2, axis=0), patients=np.arange(60) // 2)
    assert twice.interval == pytest.approx(once.interval) and twice.is_tied.tolist() == once.is_tied.tolist()


def test_the_correction_weighs_photographs_as_the_winners_own_score_does():
    hits = np.arange(200) >= 20
    times_held_out = np.where(hits, 1, 4)
    best = best_setting(np.column_stack([hits, np.zeros(200)]), weights=times_held_out)
    assert best.corrected == pytest.approx(np.average(hits, weights=times_held_out), abs=0.01)
