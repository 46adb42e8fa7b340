import shutil
from collections import defaultdict, namedtuple
from dataclasses import dataclass

import numpy as np
import pytest

from odexp.core.cache import StageCache
from odexp.core.parallel import thread_map, using_threads
from odexp.core.sharing import shared
from odexp.datasets import synthetic
from odexp.imaging.field import working_field

calls = []


@shared
def stage(number, length=10_000):
    calls.append(number)
    return np.full(length, number, np.uint8)


def test_a_stage_runs_once_and_survives_damage_and_deletion(tmp_path, use_cache):
    calls.clear()
    use_cache(StageCache(0, tmp_path / "cache", 10**6))
    assert [stage(n)[0] for n in (1, 2, 1, 2)] == [1, 2, 1, 2]
    assert calls == [1, 2]
    for path in (tmp_path / "cache").iterdir():
        content = bytearray(path.read_bytes())
        content[5000] ^= 1
        path.write_bytes(content)
    assert (stage(1) == 1).all()
    shutil.rmtree(tmp_path / "cache")
    assert (stage(2) == 2).all()
    assert calls == [1, 2, 1, 2]


def test_the_disk_is_bounded_and_keeps_what_is_used(tmp_path, use_cache):
    calls.clear()
    use_cache(StageCache(0, tmp_path, 200_000))
    for number in range(1, 100):
        stage(number), stage(0)
        assert sum(path.stat().st_size for path in tmp_path.iterdir()) <= 200_000
    assert calls.count(0) == 1


def test_memory_is_bounded():
    cache, computed = StageCache(25_000), []
    for key in "abacb":
        cache.fetch(key, lambda key=key: computed.append(key) or np.zeros(10_000, np.uint8), on_disk=False)
    assert computed == list("abcb")


def test_an_unwritable_cache_only_costs_the_reuse(tmp_path, use_cache):
    (tmp_path / "file").touch()
    use_cache(StageCache(0, tmp_path / "file" / "cache", 10**6))
    assert (stage(3) == 3).all()


def test_a_default_is_the_same_call_as_its_value_on_any_thread(use_cache):
    calls.clear()
    use_cache(StageCache(10**6))
    stage(4)
    with using_threads(2):
        thread_map(lambda call: call(), [lambda: stage(4, 10_000), lambda: stage(length=10_000, number=4)])
    assert calls == [4]


@pytest.mark.parametrize("memory", [0, 10**8])
def test_no_caller_can_change_what_the_next_one_gets(tmp_path, memory, use_cache):
    @shared
    def nested():
        return {"rows": [np.ones(2)]}

    use_cache(StageCache(memory, tmp_path, 10**8))
    for _ in ("computed", "kept"):
        field = working_field(synthetic.load(n_images=2, width=160, height=128)[0].photograph)
        for array in (field.pixels, field.inside, nested()["rows"][0]):
            with pytest.raises(ValueError, match="read-only"):
                array[0] = 0
        nested()["rows"].clear()
        assert len(nested()["rows"]) == 1


def test_no_container_lets_a_caller_change_a_shared_result(use_cache):
    Pair = namedtuple("Pair", "first second")

    @dataclass(slots=True)
    class Slotted:
        values: np.ndarray

    @shared
    def parts():
        return Pair(defaultdict(list, values=np.ones(2)), Slotted(np.ones(2)))

    use_cache(StageCache(10**6))
    assert not parts().first["values"].flags.writeable
    assert not parts().second.values.flags.writeable
