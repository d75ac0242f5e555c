"""The state machine that turns the labels of windows into alarms."""

import math
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from skts._core import IntArray, helper, jit
from skts.preprocessing.base import Span

# The columns of a machine's state. The code 0 is the background, or no open alarm.
# A run is the latest sequence of spans with one code.
CODE, START, END, DETECTED_AT = range(4)
_ABSENT_STEPS, _RUN_CODE, _RUN_START, _RUN_STEPS, _WAS_WINDOW, LATEST_END = range(4, 10)
STATE_SIZE = 10
# A transition has the first four columns of the state, and these.
MACHINE, IS_CLOSED = 4, 5
TRANSITION_SIZE = 6


@dataclass(frozen=True)
class AlarmRule:
    """When alarms open and close.

    A window counts as `step_size` time steps. An alarm opens once its code has lasted
    for `min_steps`, and closes once it has been absent for as long. Between overlapping
    windows, an event starts `offset` ticks after the start of the later window.
    """

    step_size: int
    min_steps: int
    offset: float

    @classmethod
    def from_extractor(cls, extractor: Any, min_duration: Span | None) -> Self:
        """Convert the parameters of a detector to steps and ticks."""
        size, step = extractor.window_size_, extractor.step_size_
        period, clock = extractor.period_ticks_, extractor.clock_
        # As in to_events, the border between two windows is midway between their
        # centers, or between their last steps if those give the labels.
        overlap = size - step + (size - 1 if extractor.label_rule == "last" else 0)
        ticks = (
            0 if min_duration is None else clock.to_ticks(min_duration, "min_duration")
        )
        return cls(step, math.ceil(ticks / period - 1e-3), overlap * period / 2)

    def advance(
        self,
        states: NDArray[Any],
        machines: IntArray,
        codes: IntArray,
        starts: NDArray[Any],
        ends: NDArray[Any],
        gap_steps: IntArray,
    ) -> NDArray[Any]:
        """Update `states` in place with spans in time order, and return transitions.

        A span is a window where `gap_steps` is 0, and otherwise a gap of that length.
        """
        transitions = np.empty((2 * len(codes), TRANSITION_SIZE), dtype=states.dtype)
        rule = self.step_size, self.min_steps, states.dtype.type(self.offset)
        spans = machines, codes, starts, ends, gap_steps
        return transitions[: _advance_states(states, *spans, *rule, transitions)]

    def close_all(self, states: NDArray[Any]) -> NDArray[Any]:
        """End every machine's recording, and return the transitions."""
        machines = np.arange(len(states))
        ends, steps = states[:, LATEST_END].copy(), max(self.min_steps, 1)
        codes, gap_steps = np.zeros_like(machines), np.full_like(machines, steps)
        return self.advance(states, machines, codes, ends, ends, gap_steps)


@jit
def _advance_states(
    states: NDArray[Any],
    machines: IntArray,
    codes: IntArray,
    starts: NDArray[Any],
    ends: NDArray[Any],
    gap_steps: IntArray,
    step_size: int,
    min_steps: int,
    offset: Any,
    transitions: NDArray[Any],
) -> int:
    count = 0
    for span in range(len(codes)):
        state, code = states[machines[span]], codes[span]
        is_window = not gap_steps[span]
        if code != state[_RUN_CODE]:
            start, previous_end = starts[span], state[LATEST_END]
            if offset > 0 and is_window and state[_WAS_WINDOW]:
                start = previous_end = start + offset
            if state[_RUN_CODE] == state[CODE]:
                state[END] = previous_end
            state[_RUN_CODE], state[_RUN_START], state[_RUN_STEPS] = code, start, 0
        steps = step_size if is_window else gap_steps[span]
        state[_RUN_STEPS] += steps
        state[_WAS_WINDOW], state[LATEST_END] = is_window, ends[span]
        if code == state[CODE]:
            state[_ABSENT_STEPS] = 0
            continue
        state[_ABSENT_STEPS] += steps
        if state[CODE] and state[_ABSENT_STEPS] >= min_steps:
            _write_transition(state, machines[span], True, transitions[count])
            state[CODE], count = 0, count + 1
        if code and state[_RUN_STEPS] >= min_steps:
            state[CODE], state[START] = code, state[_RUN_START]
            state[DETECTED_AT], state[_ABSENT_STEPS] = ends[span], 0
            _write_transition(state, machines[span], False, transitions[count])
            count += 1
    return count


@helper
def _write_transition(
    state: NDArray[Any], machine: int, is_closed: bool, transition: NDArray[Any]
) -> None:
    for column in range(MACHINE):
        transition[column] = state[column]
    transition[MACHINE], transition[IS_CLOSED] = machine, is_closed
