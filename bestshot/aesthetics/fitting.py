"""`bestshot aesthetics fit`: from rated features to a scorer."""

from collections.abc import Sequence

from bestshot.aesthetics.extractors import Recorded, Region
from bestshot.aesthetics.learning import Learner, classes, is_binary
from bestshot.aesthetics.ratings import Rated
from bestshot.aesthetics.scorer import Scorer


def fit_scorer(
    rated: Rated, extractors: Sequence[Recorded], region: Region, fitness: str | None, seed: int
) -> tuple[Scorer, list[float]]:
    """The scorer, and its training loss by generation. Binary ratings get the hinge by default, others norm-in-norm."""
    scores = rated.scores
    fitness = fitness or ("hinge" if is_binary(scores) else "norm-in-norm")
    labels, classify = classes(scores), fitness == "hinge"
    model, history = Learner(rated.blocks, labels if classify else scores, classify).genetic(fitness, seed)
    # The hinge's -1 and 1 become the mean ratings of the two classes.
    low, high = (scores[labels < 0].mean(), scores[labels > 0].mean()) if classify else (-1, 1)
    weights, bias = model.mask * model.weights * (high - low) / 2, (model.bias * (high - low) + high + low) / 2
    scorer = Scorer(
        kind="bestshot.aesthetics",
        format=1,
        region=region,
        fitness=fitness,
        extractors=list(extractors),
        bias=bias,
        weights=[float(f"{weight:.7g}") for weight in weights],
    )
    return scorer, history
