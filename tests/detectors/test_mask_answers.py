import numpy as np
import pytest

from odexp.core.errors import InputError
from odexp.detectors.detection import Detection
from odexp.imaging.frames import Frame, View


def test_a_mask_keeps_only_its_marked_window_and_implies_outlines():
    disc, cup = np.zeros((2, 400, 600), bool)
    disc[10:30, 40:70] = cup[15:20, 50:60] = True
    found = Detection.from_mask(disc, cup)
    assert found.mask.frame == Frame(40, 10, 1, 30, 20)
    assert found.centre == (54.5, 19.5)
    assert (np.ptp(found.disc, axis=0).tolist(), np.ptp(found.cup, axis=0).tolist()) == ([30, 20], [10, 5])


def test_a_blank_mask_says_that_there_is_no_disc():
    found = Detection.from_mask(np.zeros((9, 9), bool))
    assert (found.centre, found.disc, found.mask) == (None, None, None)


def test_what_is_not_plainly_a_mask_is_refused():
    with pytest.raises(InputError, match="boolean"):
        Detection.from_mask(np.full((9, 9), 0.01))
    with pytest.raises(InputError, match="its frame has"):
        Detection.from_mask(np.ones((9, 9), bool), frame=Frame(0, 0, 1, 18, 18))
    with pytest.raises(InputError, match="only 0, 128 and 255"):
        Detection(mask=View(np.ones((9, 9), np.uint8), Frame(0, 0, 1, 9, 9)))
