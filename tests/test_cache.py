import pickle
import time

import pytest

from topicsound._internal.cache import SharedCache
from topicsound._internal.task_pool import map_tasks, use_cores


@pytest.mark.parametrize("core_count", [1, 2, 5])
def test_concurrent_tasks_compute_value_with_subtasks_once(core_count):
    cache, computed_keys = SharedCache(), []

    def get_value(key):
        def compute_value():
            computed_keys.append(key)
            map_tasks(time.sleep, [0.001, 0.01, 0.002])
            return -key

        return cache.get_or_compute(key, compute_value)

    with use_cores(core_count):
        assert map_tasks(get_value, [1, 1, 2, 1, 2, 1] * 3) == [-1, -1, -2, -1, -2, -1] * 3
    assert sorted(computed_keys) == [1, 2]


def test_failed_computation_is_repeated_and_values_survive_pickling():
    cache = SharedCache()
    with pytest.raises(ZeroDivisionError):
        cache.get_or_compute("key", lambda: 1 / 0)
    assert cache.get_or_compute("key", lambda: None) is None
    assert pickle.loads(pickle.dumps(cache)).get_or_compute("key", lambda: 1) is None
