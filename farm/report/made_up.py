"""Python that makes the very inputs that farm made up. The harness's `MadeUp.values` is the original."""

from farm.records.inputs import MadeUpInput, Pattern


def values_code(made_up: MadeUpInput) -> str:
    """An expression that needs only `import numpy as np`."""
    shape, numbers = made_up.shape, made_up.numbers
    random = f"np.random.RandomState({made_up.seed})"
    match made_up.pattern:
        case Pattern.REALS:
            code = f"{random}.uniform({numbers[0]}, {numbers[1]}, {shape})"
        case Pattern.INTEGERS:
            code = f"np.floor({random}.random_sample({shape}) * {numbers[1] - numbers[0] + 1}) + {numbers[0]}"
        case Pattern.SHUFFLED if len(numbers) == 1:
            code = f"np.full({shape}, {numbers[0]})"
        case Pattern.SHUFFLED:
            code = f"{random}.permutation(np.resize({list(numbers)}, {shape}).ravel()).reshape({shape})"
        case Pattern.POSITIONS:
            code = f"np.zeros({shape}) + np.arange({shape[-1]})"
        case Pattern.FLAGS:
            code = f"({random}.random_sample({shape}) < 0.5)" + (
                f" | (np.arange({shape[-1]}) == 0)" if shape else ""
            )
    return f"np.array({code}).astype({made_up.dtype!r})"
