"""How closely integer models follow their float models, on noisy copies that the quantiser did not see.

python -m tests.benchmarks.agreement
"""

from dgaforge.codegen.integer.agreement import measure, with_noisy_copies
from dgaforge.host_tools.training import train
from dgaforge.trainer.reading import read_training
from dgaforge.trainer.recipes.options import TrainingOptions
from tests.support import DATA

MODELS = {
    "Hierarchical RBF": TrainingOptions(kind="hrbf", folds=2),
    "MLP": TrainingOptions(kind="mlp", folds=2),
    "MLP on min-max ppm": TrainingOptions(kind="mlp", recipe="paper", folds=2),
}

if __name__ == "__main__":
    print("| Data | Model | Within 0.02 | 99.9th percentile | Same class | Near ties left out |")
    for name in ("ieee201.csv", "pool.csv"):
        ppm = with_noisy_copies(read_training(DATA / name).ppm, seed=1)
        for title, options in MODELS.items():
            model = train(DATA / name, options).model
            a = measure(model.network, model.program, ppm)
            print(f"| `{name}` | {title} | {a.close:.2%} | {a.error:.4f} | {a.same_class:.2%} | {a.near_ties:.1%} |")
