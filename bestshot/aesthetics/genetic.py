"""The mixed-coded genetic algorithm, on pymoo."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from pymoo.algorithms.base.genetic import GeneticAlgorithm
from pymoo.core.crossover import Crossover
from pymoo.core.mutation import Mutation
from pymoo.core.problem import Problem
from pymoo.core.survival import Survival
from pymoo.operators.selection.tournament import TournamentSelection

from bestshot.aesthetics.fitness import FITNESSES
from bestshot.core.arrays import Array

POPULATION = 100


@dataclass(frozen=True)
class Schedule:
    generations: int
    crossover: float
    elitism: float


CLASSIFICATION = Schedule(200, 0.80, 0.07)
REGRESSION = Schedule(250, 0.85, 0.10)


@dataclass(frozen=True, eq=False)
class Chromosome:
    """pymoo holds it as one object, which spares it copying 20,000 genes at every step."""

    mask: Array
    weights: Array
    bias: float

    def predict(self, features: Array) -> Array:
        """Eq. 1."""
        return np.asarray(features @ (self.mask * self.weights) + self.bias)


def evolve(start: Chromosome, features: Array, truth: Array, fitness: str, seed: int) -> tuple[Chromosome, list[float]]:
    """The best individual, and the best loss at the start and after each generation."""
    schedule = CLASSIFICATION if fitness == "hinge" else REGRESSION
    problem = _Fit(features, truth, fitness)
    mutation = _Perturb(float(np.sqrt((start.weights**2).mean())), float(truth.std()))
    rng = np.random.default_rng(seed)
    first = [start] + [mutation.perturbed(start, 0.1, rng) for _ in range(POPULATION - 1)]
    elite = round(schedule.elitism * POPULATION)
    algorithm = GeneticAlgorithm(
        pop_size=POPULATION,
        n_offsprings=POPULATION - elite,
        sampling=np.array(first, object)[:, None],
        selection=TournamentSelection(_fitter),
        crossover=_Uniform(2, 2, schedule.crossover),
        mutation=mutation,
        survival=_Elitism(elite),
        eliminate_duplicates=False,
    )
    algorithm.setup(problem, termination=("n_gen", schedule.generations + 1), seed=seed)
    history = [float(problem.losses([start])[0])]
    while algorithm.has_next():
        algorithm.next()
        history.append(float(algorithm.opt[0].F[0]))
    return algorithm.opt[0].X[0], history


class _Fit(Problem):  # type: ignore[misc]
    def __init__(self, features: Array, truth: Array, fitness: str) -> None:
        super().__init__(n_var=1, n_obj=1, vtype=object)
        self._features, self._truth = np.ascontiguousarray(features.T, np.float32), truth
        self._loss = FITNESSES[fitness]
        self._weights = np.empty((POPULATION, features.shape[1]), np.float32)

    def losses(self, individuals: Any) -> Array:
        """The whole population in one matrix product."""
        for row, individual in zip(self._weights, individuals, strict=False):
            np.multiply(individual.weights, individual.mask, out=row)
        biases = np.array([[individual.bias] for individual in individuals])
        return self._loss(self._weights[: len(individuals)] @ self._features + biases, self._truth)

    def _evaluate(self, individuals: Array, out: dict[str, Any], *_more: Any, **_named: Any) -> None:
        out["F"] = self.losses(individuals[:, 0])


def _fitter(population: Any, contests: Array, **_named: Any) -> Array:
    return np.take_along_axis(contests, population.get("F")[contests, 0].argmin(axis=1)[:, None], axis=1)


class _Uniform(Crossover):  # type: ignore[misc]
    """Each feature's bit and weight come together from one parent or the other."""

    def _do(
        self, _problem: Problem, parents: Array, *_more: Any, random_state: np.random.Generator, **_named: Any
    ) -> Array:
        children = np.empty_like(parents)
        for mating, (one, other) in enumerate(parents[:, :, 0].T):
            size = len(one.mask)
            swapped = np.unpackbits(np.frombuffer(random_state.bytes(size // 8 + 1), np.uint8), count=size).view(bool)
            bits, shift = (one.mask ^ other.mask) & swapped, (other.weights - one.weights) * swapped
            children[0, mating, 0] = Chromosome(one.mask ^ bits, one.weights + shift, one.bias)
            children[1, mating, 0] = Chromosome(other.mask ^ bits, other.weights - shift, other.bias)
        return children


class _Perturb(Mutation):  # type: ignore[misc]
    def __init__(self, weight_step: float, bias_step: float) -> None:
        super().__init__()
        self._weight_step, self._bias_step = weight_step, bias_step

    def perturbed(self, individual: Chromosome, rate: float, rng: np.random.Generator) -> Chromosome:
        """A copy with about that share of the weights moved, and a quarter as many bits flipped."""
        size = len(individual.mask)
        moved = int(rate * size) + 1
        genes, steps = rng.integers(size, size=moved + rng.poisson(moved / 4)), rng.standard_normal(moved + 2)
        mask, weights = individual.mask.copy(), individual.weights * np.float32(1 + 0.01 * steps[-1])
        weights[genes[:moved]] += 0.5 * self._weight_step * steps[:moved]
        mask[genes[moved:]] ^= True
        return Chromosome(mask, weights, individual.bias + 0.01 * self._bias_step * steps[-2])

    def _do(
        self, _problem: Problem, individuals: Array, *_more: Any, random_state: np.random.Generator, **_named: Any
    ) -> Array:
        return np.array([self.perturbed(individual, 0.005, random_state) for individual in individuals[:, 0]], object)[
            :, None
        ]


class _Elitism(Survival):  # type: ignore[misc]
    """The best few parents, and all the children."""

    def __init__(self, elite: int) -> None:
        super().__init__(filter_infeasible=False)
        self._elite = elite

    def _do(self, _problem: Problem, population: Any, *_more: Any, **_named: Any) -> Any:
        parents = np.argsort(population[:POPULATION].get("F")[:, 0], kind="stable")
        return population[np.concatenate([parents[: self._elite], np.arange(POPULATION, len(population))])]
