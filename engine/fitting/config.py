"""The tuning constants of the fit. `benchmarks/ablation.py` measures what each mechanism adds."""

from dataclasses import dataclass


@dataclass(frozen=True)
class FitConfig:
    # The distillation set
    label_share: float = 0.5  # of a target, beside the teacher's probabilities
    made_up_rows: int = 8000
    made_up_weight: float = 0.5  # of each, in observations
    trusts: tuple[float, ...] = (1,)  # factors on that weight, for the folds to choose from
    forest_rows: int = 1000  # up to which a forest teaches beside the network

    # The objective
    reading_weight: float = 0.1  # see `Softmax`
    concept_weight: float = 0.3  # of a named hidden rule's loss, beside the outputs'
    ridge: float = 0.1
    choosing_ridge: float = 0.3  # while members are chosen: weights that are alike round well
    large_weight: float = 6  # in log-odds, past which that ridge grows only linearly
    last_ridge: float = 0.03  # while only the confidences move, which are few
    nesting_length: float = 0.5  # the literals that brackets count as

    # Paths
    literals_per_score: int = 50  # the budget, if none is given
    growth: float = 0.3
    steps: int = 15  # of L-BFGS, after each stage of rounding
    fewest_rows: int = 3000
    rows_per_literal: int = 12

    # Graded hidden rules
    graded: bool = True
    sharp_gain: float = 2.5  # on every second row; see `Dataset.gains`
    steps_per_literal: int = 25  # of Adam
    rate: float = 0.1
    lasso: float = 0.12  # over the number of literals

    # Searching
    passes: int = 2
    least_saving: float = 0.1  # of the loss a literal, for an edit to be made

    # Choosing
    literal_share: float = 0.0001  # of the loss saved, as the price of a literal
    doubling_share: float = 0.01  # and as the price of twice the literals
    luck: float = 0.1  # the least price, in nats over all the validation rows
    doubt: float = 3  # the nats by which another trust must beat the first
    budget_thrift: float = 0.05  # what is left of those prices once the user sets a size
    optimism: float = 0  # of the final rules, beside that of a fold's, which had fewer labels
    calibration_spread: float = 0.3  # the prior standard deviation of the log temperature

    def rows_for(self, literals: int) -> int:
        """How many rows a step of a path works on."""
        return self.fewest_rows + self.rows_per_literal * literals


# Graded hidden rules take longer to make up for each other's rounding.
FROM_A_MODEL = FitConfig(steps=40)

# With labels at hand, the teacher only answers the made-up rows, and the rules add up by hand.
WITH_LABELS = FitConfig(
    label_share=1,
    made_up_rows=2000,
    trusts=(2, 0.3),
    literal_share=0.00017,
    doubling_share=0.002,
    luck=0.13,
    reading_weight=0.2,
    optimism=0.75,
    graded=False,
)

# A theory is trained as a network, so nothing is retrained here, and edits replace the ridge.
WITH_THEORY = FitConfig(
    label_share=1,
    made_up_rows=6000,
    reading_weight=0,
    ridge=1e-3,
    steps=0,
    passes=10,
    least_saving=0,
)
