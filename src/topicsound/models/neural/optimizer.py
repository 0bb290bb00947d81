"""Adam, through PyTorch's functional interface. `torch.optim.Adam` imports the compiler, which takes over a second."""

from typing import NamedTuple

import torch
from torch import Tensor
from torch.optim.adam import adam

from topicsound.models.neural.config import NetworkConfig
lazy from topicsound.models.neural.row_updates import apply_adam_to_rows

_SECOND_MOMENT_DECAY = 0.999
_EPSILON = 1e-8


class _ParameterState(NamedTuple):
    parameter: Tensor
    first_moment: Tensor
    second_moment: Tensor
    step_count: Tensor

    @property
    def tables(self) -> tuple[Tensor, Tensor, Tensor]:
        return self.parameter, self.first_moment, self.second_moment


class Adam:
    """The optimiser of one network. `learning_rate` may change between steps."""

    def __init__(self, parameters: list[Tensor], config: NetworkConfig) -> None:
        self.learning_rate = config.learning_rate
        self._config = config
        self._states = [
            _ParameterState(tensor, torch.zeros_like(tensor), torch.zeros_like(tensor), tensor.new_zeros(()))
            for tensor in parameters
        ]

    def run_step(self, objective: Tensor) -> None:
        """Update the parameters that `objective` depends on, and clear their gradients.

        A sparse gradient, whose rows must be distinct, updates only those rows of its parameter and its moments.
        """
        objective.backward()  # type: ignore[no-untyped-call]
        dense_states, dense_gradients = [], []
        with torch.no_grad():
            for state in self._states:
                if (gradient := state.parameter.grad) is None:
                    continue
                state.parameter.grad = None
                if gradient.is_sparse:
                    update_rows = self._update_rows_in_place if gradient.is_cpu else self._update_gathered_rows
                    update_rows(state, gradient._indices()[0], gradient._values())  # `indices()` requires a sort
                else:
                    dense_states.append(state)
                    dense_gradients.append(gradient)
            self._update_states(dense_states, dense_gradients)

    def _update_rows_in_place(self, state: _ParameterState, rows: Tensor, gradient: Tensor) -> None:
        """On a CPU, gathering and scattering the rows would take a third of the step."""
        parameter, first_moment, second_moment = (table.detach().numpy() for table in state.tables)
        apply_adam_to_rows(
            parameter,
            first_moment,
            second_moment,
            rows.numpy(),
            gradient.contiguous().numpy(),
            step_count=state.step_count.add_(1).item(),
            learning_rate=self.learning_rate,
            decays=(self._config.momentum, _SECOND_MOMENT_DECAY),
            epsilon=_EPSILON,
            weight_decay=self._config.weight_decay,
        )

    def _update_gathered_rows(self, state: _ParameterState, rows: Tensor, gradient: Tensor) -> None:
        parameter, first_moment, second_moment = (table.index_select(0, rows) for table in state.tables)
        row_state = _ParameterState(parameter, first_moment, second_moment, state.step_count)
        self._update_states([row_state], [gradient.contiguous()])
        for table, values in zip(state.tables, row_state.tables, strict=True):
            table.index_copy_(0, rows, values)

    def _update_states(self, states: list[_ParameterState], gradients: list[Tensor]) -> None:
        adam(
            params=[state.parameter for state in states],
            grads=gradients,
            exp_avgs=[state.first_moment for state in states],
            exp_avg_sqs=[state.second_moment for state in states],
            max_exp_avg_sqs=[],
            state_steps=[state.step_count for state in states],
            fused=True,
            amsgrad=False,
            maximize=False,
            lr=self.learning_rate,
            eps=_EPSILON,
            beta1=self._config.momentum,
            beta2=_SECOND_MOMENT_DECAY,
            weight_decay=self._config.weight_decay,
        )
