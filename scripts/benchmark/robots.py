"""An extended Kalman filter and a robot arm: their inputs, their results in NumPy, and their JAX and CasADi sides.

The filter follows a vehicle (x, y, heading, speed, turn rate) by its range and bearing to two beacons. The arm has the
seven joints of a KUKA iiwa, and is moved to a pose by Levenberg-Marquardt. robots.lua has our side.
"""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

Array = Any
Case = Callable[..., Any]
# From a function and a point to its Jacobian there.
Jacobian = Callable[[Case, Array], Array]

DT = 0.05
BEACONS = np.array([[30.0, 5], [25, -40]])
MOTION_NOISE, SENSOR_NOISE = np.diag([1e-6, 1e-6, 1e-6, 1e-5, 1e-6]), np.diag([1e-2, 1e-2, 1e-4, 1e-4])
FILTER_STEPS, ARM_ITERATIONS = 100, 20


def link_parts() -> Array:
    """A link at the angle q is cos(q) times the first part, plus sin(q) times the second, plus the third."""
    twists, offsets = np.pi / 2 * np.array([-1, 1, 1, -1, -1, 1, 0]), [0.34, 0, 0.4, 0, 0.4, 0, 0.126]
    parts = np.zeros((3, 7, 4, 4))
    for joint, (c, s) in enumerate(zip(np.cos(twists), np.sin(twists), strict=True)):
        parts[0, joint, :2] = [[1, 0, 0, 0], [0, c, -s, 0]]
        parts[1, joint, :2] = [[0, -c, s, 0], [1, 0, 0, 0]]
        parts[2, joint, 2:] = [[0, s, c, offsets[joint]], [0, 0, 0, 1]]
    return parts


LINK_PARTS = link_parts()


class Models:
    """The formulas, in a library of arrays."""

    def __init__(self, xp: Any, jacobian: Jacobian, solve: Case, arctan2: Case | None = None) -> None:
        self.xp, self.jacobian, self.solve, self.arctan2 = xp, jacobian, solve, arctan2 or xp.arctan2

    def motion(self, state: Array) -> Array:
        x, y, heading, speed, turn = state
        x, y = x + DT * speed * self.xp.cos(heading), y + DT * speed * self.xp.sin(heading)
        return self.xp.array([x, y, heading + DT * turn, speed, turn], state.dtype)

    def measure(self, state: Array) -> Array:
        d = BEACONS - state[:2]
        return self.xp.concatenate([self.xp.sqrt((d * d).sum(1)), self.arctan2(d[:, 1], d[:, 0]) - state[2:3]])

    def filter_step(self, x: Array, p: Array, reading: Array) -> Sequence[Array]:
        f, predicted = self.jacobian(self.motion, x), self.motion(x)
        h = self.jacobian(self.measure, predicted)
        p = f @ p @ f.T + MOTION_NOISE
        gain = self.solve(h @ p @ h.T + SENSOR_NOISE, h @ p).T
        return predicted + gain @ (reading - self.measure(predicted)), (np.eye(5) - gain @ h) @ p

    def pose(self, q: Array) -> Array:
        angles = q.reshape(7, 1, 1)
        pose, *links = self.xp.cos(angles) * LINK_PARTS[0] + self.xp.sin(angles) * LINK_PARTS[1] + LINK_PARTS[2]
        for link in links:
            pose = pose @ link
        return pose

    def residual(self, q: Array, goal: Array) -> Array:
        pose = self.pose(q)
        turn = self.xp.cross(goal[:3, :3], pose[:3, :3], axis=0).sum(1)
        return self.xp.concatenate([pose[:3, 3] - goal[:3, 3], 0.5 * turn])

    def improve(self, q: Array, goal: Array) -> Array:
        j, r = self.jacobian(lambda at: self.residual(at, goal), q), self.residual(q, goal)
        damping = 0.5 * (r * r).sum(keepdims=True) + 1e-4
        return q - self.solve(j.T @ j + damping * np.eye(7), (j.T @ r)[:, None])[:, 0]


def by_differences(function: Case, x: Array) -> Array:
    """Central differences of the fourth order, which leave about twelve digits here."""
    h = 1e-3

    def slope(step: Array) -> Array:
        return (8 * (function(x + step) - function(x - step)) - function(x + 2 * step) + function(x - 2 * step)) / (
            12 * h
        )

    return np.stack([slope(step) for step in h * np.eye(len(x))], 1)


IN_NUMPY = Models(np, by_differences, np.linalg.solve)


def run_filter(step: Case, x: Array, p: Array, readings: Sequence[Array]) -> Sequence[Array]:
    for reading in readings:
        x, p = step(x, p, reading)
    return x, p


def run_arm(improve: Case, q: Array, goal: Array) -> Array:
    for _ in range(ARM_ITERATIONS):
        q = improve(q, goal)
    return q


def filter_inputs() -> list[Array]:
    truth, readings = np.array([0, 0, 0.1, 1, 0.05]), []
    for noise in np.random.default_rng(1).standard_normal((FILTER_STEPS, 4)) @ np.sqrt(SENSOR_NOISE):
        truth = IN_NUMPY.motion(truth)
        readings.append(IN_NUMPY.measure(truth) + noise)
    return [np.array([0.5, -0.5, 0, 0.5, 0]), np.eye(5), np.array(readings)]


def arm_inputs(count: int) -> list[Array]:
    angles, errors = np.random.default_rng(1).uniform(-1, 1, (2, count, 7))
    return [angles + 0.3 * errors, np.array([IN_NUMPY.pose(q) for q in angles])]


def once_for(make: Callable[[Array], Any]) -> Callable[[Array], Any]:
    """Remembers what `make` gave for the last array, so that preparing an input is not timed."""
    last: list[Any] = [None, None]

    def remembered(array: Array) -> Any:
        if last[0] is not array:
            last[:] = array, make(array)
        return last[1]

    return remembered


def jax_cases(jax: Any) -> dict[str, Case]:
    def models(mode: Case) -> Models:
        return Models(jax.numpy, lambda function, x: mode(function)(x), jax.numpy.linalg.solve)

    step, improve = jax.jit(models(jax.jacfwd).filter_step), jax.jit(models(jax.jacrev).improve)
    improve_all, rows = jax.jit(jax.vmap(models(jax.jacrev).improve)), once_for(list)
    done = jax.block_until_ready
    # The arm's cases are also given LINK_PARTS, which only our side needs.
    return {
        "filter": lambda x, p, readings: done(run_filter(step, x, p, rows(readings))),
        "arm": lambda q, goal, _: done(run_arm(improve, q, goal)),
        "arms": lambda q, goal, _: done(improve_all(q, goal)),
        "filter_first_call": lambda *inputs: done(jax.jit(models(jax.jacfwd).filter_step)(*inputs)),
        "arm_first_call": lambda q, goal, _: done(jax.jit(models(jax.jacrev).improve)(q, goal)),
    }


def casadi_cases(casadi: Any) -> dict[str, Case]:
    """CasADi's scalar functions, called through buffers, which is its fastest way without a C compiler."""
    # NumPy's functions are called on its symbols, which in the default mode brings a warning.
    casadi.GlobalOptions.setNumpyMode(-1)

    def elements(matrix: Any, *shape: int) -> Array:
        array = np.empty(matrix.numel(), object)
        for i, element in enumerate(matrix.T.elements()):
            array[i] = element
        return array.reshape(shape)

    def matrix_of(array: Array) -> Any:
        return casadi.vertcat(*array.flat).reshape((-1, len(array))).T

    def jacobian(function: Case, x: Array) -> Array:
        at = casadi.SX.sym("at", len(x))
        slopes = casadi.jacobian(matrix_of(function(elements(at, -1))), at)
        return elements(casadi.densify(casadi.substitute(slopes, at, matrix_of(x))), -1, len(x))

    def solve(a: Array, b: Array) -> Array:
        return elements(casadi.densify(casadi.solve(matrix_of(a), matrix_of(b))), *b.shape)

    def interpreted(formula: Case, *shapes: Sequence[int]) -> tuple[list[Array], list[Array], Case]:
        symbols = [casadi.SX.sym("x", int(np.prod(shape))) for shape in shapes]
        results = formula(*(elements(symbol, *shape) for symbol, shape in zip(symbols, shapes, strict=True)))
        function = casadi.Function("f", symbols, [casadi.vertcat(*result.flat) for result in results], {"cse": True})
        buffer, evaluate = function.buffer()
        inputs, outputs = [np.zeros(shape) for shape in shapes], [np.zeros(result.shape) for result in results]
        for i, array in enumerate(inputs):
            buffer.set_arg(i, array.data)
        for i, array in enumerate(outputs):
            buffer.set_res(i, array.data)
        evaluate.buffer = buffer  # It must outlive the calls.
        return inputs, outputs, evaluate

    models = Models(np, jacobian, solve, np.frompyfunc(casadi.atan2, 2, 1))
    state, new_state, step = interpreted(models.filter_step, [5], [5, 5], [4])
    arm, new_angles, improve = interpreted(lambda q, goal: [models.improve(q, goal)], [7], [4, 4])

    def filter_step(x: Array, p: Array, reading: Array) -> Sequence[Array]:
        state[0][:], state[1][:], state[2][:] = x, p, reading
        step()
        return tuple(new_state)

    def arm_step(q: Array, goal: Array) -> Array:
        arm[0][:], arm[1][:] = q, goal
        improve()
        return new_angles[0]

    return {
        "filter": lambda *inputs: run_filter(filter_step, *inputs),
        "arm": lambda q, goal, _: run_arm(arm_step, q, goal),
    }
