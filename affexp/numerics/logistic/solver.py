"""Preconditioned nonlinear conjugate gradients, on many logistic regressions in step."""

import torch
from torch import Tensor

from affexp.numerics.logistic.design import Design
from affexp.numerics.parallel import stop_if_abandoned

TOLERANCE = 5e-3
# In a pair with few items, one that changes sides shows in the geometry, and a close fit is cheap.
FEW_ROWS, CLOSE_TOLERANCE = 150, 2e-4
MAX_ITERATIONS = 20_000
_REFRESH_ITERATIONS = 32
# Few rows lie near a boundary, so the Hessian's diagonal overstates a typical curvature.
_DAMPING = 0.25
_LINE_TOLERANCE = 0.1
_LINE_STEPS = 40
_DROP_SHARE = 0.3
_ROUNDING = 1e-5
_NEGLIGIBLE = 1e-30
# Classes with so little curvature left are separated. Their errors end near the size of the
# penalty, and float32 cannot follow them there if that is below _FAINT.
_SEPARATED, _FAINT = 1e-2, 1e-24


def minimize(design: Design, c: float) -> tuple[Tensor, Tensor]:
    """Minimise each problem's summed log-loss + |w|^2 / 2c; the last weight is not penalised.

    Returns the weights, problems x width, and the mask of the problems that failed. The others end
    when their next step, as the Hessian's diagonal predicts it, moves the log-odds by less than
    their tolerance. The solver stops at the first failure, so then no weights can be used.
    """
    weights = design.signs.new_zeros(design.count, design.width)
    solution, direction, previous = (torch.zeros_like(weights) for _ in range(3))
    penalty = torch.full_like(weights[0], 1 / c)
    penalty[-1] = 0
    numbers = torch.arange(design.count, device=weights.device)
    failed = torch.zeros_like(numbers, dtype=torch.bool)
    live, last_decrement = ~failed[:, None], torch.ones_like(weights[:, :1])
    tolerance = torch.where(design.total(design.signs.abs()) < FEW_ROWS, CLOSE_TOLERANCE, TOLERANCE)
    margins = _used(design, torch.zeros_like(design.signs))
    errors = _errors(margins)
    for iteration in range(MAX_ITERATIONS):
        curvatures = errors * (1 - errors)
        curvature = design.total(curvatures).clamp_min(_NEGLIGIBLE)
        if iteration % _REFRESH_ITERATIONS == 0:
            stop_if_abandoned()
            faint = _dot(weights[:, :-1], weights[:, :-1]) / c < _FAINT
            if (hopeless := faint & (curvature < _SEPARATED)).any():
                live = hopeless
                break
            spread = design.square_sums(curvatures).mul_(_DAMPING / curvature)
            spread[:, -1] = 1
        diagonal = torch.addcmul(penalty, spread, curvature)
        descent = design.row_sums(errors * design.signs).addcmul_(weights, penalty, value=-1)
        scaled = descent / diagonal
        decrement = _dot(descent, scaled)
        # Features in tiny units have tiny log-odds, which the first step finds. Only a gradient
        # that is rounding error is denied that step.
        limit = (
            tolerance[numbers] ** 2 * curvature
            if iteration
            else _ROUNDING**2 * (spread * curvature / diagonal)[:, :-1].sum(1, keepdim=True)
        )
        live &= ~(decrement <= limit)
        momentum = ((decrement - _dot(scaled, previous)) / last_decrement).clamp_min(0)
        direction = scaled.addcmul_(direction, torch.where(live, momentum, 0))
        previous, last_decrement = descent, decrement
        if (~live).sum() >= _DROP_SHARE * len(live):
            kept = live[:, 0]
            solution[numbers] = weights
            if not kept.any():
                break
            design = design.keep(kept)
            state = numbers, live, weights, direction, previous, last_decrement, spread
            numbers, live, weights, direction, previous, last_decrement, spread = (
                values[kept] for values in state
            )
            margins = _used(design, design.margins(weights))
            errors = _errors(margins)
        step, margins, errors = _line_search(
            design,
            margins,
            errors,
            design.margins(direction),
            _dot(direction[:, :-1], weights[:, :-1]) / c,
            direction[:, :-1].norm(dim=1, keepdim=True).square() / c,
            live,
        )
        weights.addcmul_(direction, step)
    solution[numbers], failed[numbers] = weights, live[:, 0]
    return solution, failed


def _line_search(
    design: Design,
    start: Tensor,
    errors: Tensor,
    change: Tensor,
    penalty_slope: Tensor,
    penalty_curvature: Tensor,
    searching: Tensor,
) -> tuple[Tensor, Tensor, Tensor]:
    """The step to each line's minimum, by Newton's method in a bracket; its margins and errors."""
    step = low = torch.zeros_like(penalty_slope)
    high, margins = torch.full_like(step, torch.inf), start
    for attempt in range(_LINE_STEPS):
        pulls = errors * change
        slope = penalty_slope + step * penalty_curvature - design.total(pulls)
        if not attempt:
            flat = _LINE_TOLERANCE * slope.abs()
        searching = searching & (slope.abs() > flat) & ((slope < 0) | (step > 0))
        if not searching.any():
            break
        low, high = torch.where(slope < 0, step, low), torch.where(slope < 0, high, step)
        curvature = design.total((change - pulls).mul_(pulls)) + penalty_curvature
        newton = step - slope / curvature.clamp_min(_NEGLIGIBLE)
        inside = (low <= newton) & (newton < high)
        step = torch.where(searching, torch.where(inside, newton, (low + high) / 2), step)
        margins = torch.addcmul(start, change, step[design.owners])
        errors = _errors(margins)
    return step, margins, errors


def _used(design: Design, margins: Tensor) -> Tensor:
    """The margins, with an infinite one for each unused row, which takes it out of the loss."""
    return margins.masked_fill_(design.signs == 0, torch.inf)


def _errors(margins: Tensor) -> Tensor:
    """The probability of the wrong class, without the subnormal numbers that slow a CPU down."""
    return torch.threshold_(margins.neg().sigmoid_(), _NEGLIGIBLE, 0)


def _dot(first: Tensor, second: Tensor) -> Tensor:
    """Row by row, as a column. `vecdot` would store all the products first."""
    return (first[:, None] @ second[:, None].mT)[:, 0]
