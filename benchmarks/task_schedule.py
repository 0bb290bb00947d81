"""The simulation of a recorded tree of tasks on any number of cores."""

import heapq
from collections import Counter, deque
from dataclasses import dataclass, field
from functools import cache

import numpy as np

DISPATCH_SECONDS = 30e-6  # for which Python starts one worker thread's task
_QUEUEING_ITERATIONS = 12


@dataclass(eq=False)
class Segment:
    """Serial work, of which `gil_fraction` holds the GIL. `location` names the code."""

    location: str
    seconds: float
    gil_fraction: float = 0.0


@dataclass(eq=False)
class Loop:
    """Tasks that start in order, at most `thread_count` at a time."""

    thread_count: int
    tasks: list[Task] = field(default_factory=list)


@dataclass(eq=False)
class Task:
    """Steps that run in turn. A training run also has sections that use the threads of its `CoreLease`."""

    steps: list[Segment | Loop] = field(default_factory=list)
    lease_maps: list[list[float]] = field(default_factory=list)
    rounds: dict[tuple[tuple[float, ...], ...], float] = field(default_factory=dict)
    """The total seconds of the sampler's rounds, by the relative cost of each part's steps."""

    def list_segments(self) -> list[Segment]:
        segments = []
        for step in self.steps:
            if isinstance(step, Segment):
                segments.append(step)
            else:
                segments += [segment for task in step.tasks for segment in task.list_segments()]
        return segments

    @property
    def seconds(self) -> float:
        return sum(segment.seconds for segment in self.list_segments())


@cache
def simulate_lease(task: Task, thread_count: int) -> float:
    """Compute the duration of a training run whose lease has `thread_count` threads."""
    seconds = task.seconds
    for durations in task.lease_maps:
        end_times = [DISPATCH_SECONDS * thread for thread in range(min(thread_count, len(durations)) or 1)]
        for duration in durations:
            heapq.heapreplace(end_times, end_times[0] + duration)
        seconds += max(end_times) - sum(durations)
    return seconds + sum(total * (simulate_round(costs, thread_count) - 1) for costs, total in task.rounds.items())


@cache
def simulate_round(costs: tuple[tuple[float, ...], ...], thread_count: int) -> float:
    """Compute a round's duration relative to one thread's. A step waits for the previous step of the next part."""
    part_count = len(costs)
    finished_steps, running, now = [0] * part_count, [], 0.0
    while min(finished_steps) < len(costs[0]):
        for part in sorted(set(range(part_count)) - {part for _, part in running}, key=finished_steps.__getitem__):
            step = finished_steps[part]
            if len(running) < thread_count and step < len(costs[0]) and finished_steps[(part + 1) % part_count] >= step:
                heapq.heappush(running, (now + costs[part][step], part))
        now, part = heapq.heappop(running)
        finished_steps[part] += 1
    return now / np.sum(costs)


@dataclass(eq=False)
class _Process:
    """A task in progress. It runs `segment`, or waits for the tasks of a loop."""

    task: Task
    parent: _Process | None
    steps: deque[Segment | Loop]
    pending_tasks: deque[Task] = field(default_factory=deque)
    child_count: int = 0
    segment: Segment | None = None
    remaining_fraction: float = 1.0

    @property
    def has_lease(self) -> bool:
        return bool(self.task.lease_maps or self.task.rounds)


class Schedule:
    """The simulated execution of `root`. A ready task takes the first free core, and training runs divide the rest.

    Attributes
    ----------
    seconds
        The elapsed time.
    lost_seconds
        The part of it that is due to idle cores and to waiting for the GIL, by the location of the running segments.
    """

    def __init__(self, root: Task, core_count: int) -> None:
        self.seconds = 0.0
        self.lost_seconds: Counter[str] = Counter()
        self._core_count = core_count
        self._ready: list[_Process] = []
        self._start_task(root, None)
        while self._ready:
            self._run_until_a_segment_ends()

    def _start_task(self, task: Task, parent: _Process | None) -> None:
        process = _Process(task, parent, deque(task.steps))
        if process.has_lease:
            gil_seconds = sum(segment.seconds * segment.gil_fraction for segment in task.list_segments())
            process.steps = deque([Segment("training", task.seconds, gil_seconds / task.seconds)])
        self._start_next_step(process)

    def _start_next_step(self, process: _Process) -> None:
        if not process.steps:
            self._finish_task(process.parent)
        elif isinstance(step := process.steps.popleft(), Segment):
            process.segment, process.remaining_fraction = step, 1.0
            self._ready.append(process)
        elif step.tasks:
            process.pending_tasks, process.child_count = deque(step.tasks), len(step.tasks)
            for _ in range(min(step.thread_count, len(step.tasks))):
                self._start_task(process.pending_tasks.popleft(), process)
        else:
            self._start_next_step(process)

    def _finish_task(self, parent: _Process | None) -> None:
        if parent:
            parent.child_count -= 1
            if parent.pending_tasks:
                self._start_task(parent.pending_tasks.popleft(), parent)
            elif not parent.child_count:
                self._start_next_step(parent)

    def _run_until_a_segment_ends(self) -> None:
        running = self._ready[: self._core_count]
        segments = [process.segment for process in running if process.segment]
        cpu_seconds = np.array([segment.seconds for segment in segments]).clip(1e-9)
        durations = cpu_seconds.copy()
        lease_indices = [index for index, process in enumerate(running) if process.has_lease]
        for rank, index in enumerate(lease_indices):
            quotient, remainder = divmod(self._core_count - len(running), len(lease_indices))
            durations[index] = simulate_lease(running[index].task, 1 + quotient + (rank < remainder))
        gil_seconds = cpu_seconds * [segment.gil_fraction for segment in segments]
        durations *= compute_gil_slowdowns((gil_seconds / durations).clip(0, 1))

        step = min(process.remaining_fraction * duration for process, duration in zip(running, durations, strict=True))
        self.seconds += step
        lost_seconds = step * (1 - (cpu_seconds / durations).sum() / self._core_count)
        for process, segment, duration in zip(running, segments, durations, strict=True):
            self.lost_seconds[segment.location] += lost_seconds / len(running)
            process.remaining_fraction -= step / duration
            if process.remaining_fraction < 1e-9:
                self._ready.remove(process)
                self._start_next_step(process)


def compute_gil_slowdowns(gil_fractions: np.ndarray) -> np.ndarray:
    """Compute how much longer concurrent threads take because they queue for the GIL.

    This is Schweitzer's mean value analysis: a thread waits for each other one that holds or awaits the GIL.
    """
    stretches = np.full(len(gil_fractions), float(len(gil_fractions)))
    for _ in range(_QUEUEING_ITERATIONS):
        queue_lengths = gil_fractions * stretches / (1 - gil_fractions + gil_fractions * stretches)
        stretches = 1 + queue_lengths.sum() - queue_lengths
    return 1 - gil_fractions + gil_fractions * stretches
