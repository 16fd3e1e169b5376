"""Archive search, scene classes and cross-view localization.

    python benchmarks/overhead.py search IMAGES WORK [--labels TABLE]   class folders, and multi-labels too
    python benchmarks/overhead.py quick  IMAGES WORK [--recipe NAME]    a head on a frozen backbone
    python benchmarks/overhead.py resnet IMAGES WORK [--epochs N] [--size PIXELS]
    python benchmarks/overhead.py towns  PAIRS  WORK                    renders PAIRS if it does not exist

Images that lie in IMAGES itself are taken for Corel-1K's, whose class is their number divided by 100.
"""

import argparse
import time
from pathlib import Path

import streetloc
from streetloc.demo.overhead import write_pairs


def search(args: argparse.Namespace) -> None:
    """Print the retrieval measures, with both kinds of code."""
    for binary in (False, True):
        built = streetloc.build_archive(args.work / "archive", args.images, binary=binary)
        print(f"{'binary' if binary else 'float'}: {built.images} images, {built.bytes:,} bytes")
        print(streetloc.evaluate_archive(args.work / "archive"))
        if args.labels:
            print(streetloc.evaluate_archive(args.work / "archive", labels=args.labels).multi_label)


def train(args: argparse.Namespace, out: str, **options: object) -> None:
    """Print a classifier's accuracy."""
    labels = None
    if numbered := sorted(args.images.glob("*.jpg")):
        labels = args.work / "classes.csv"
        labels.write_text("image,class\n" + "".join(f"{p.name},{int(p.stem) // 100}\n" for p in numbered))
    scores = streetloc.train_scenes(args.images, args.work / out, labels=labels, **options)
    print(f"accuracy {scores.accuracy:.2%} of {scores.test_images} images; epochs: {scores.epochs}")


def quick(args: argparse.Namespace) -> None:
    """Train only a head."""
    train(args, f"quick-{args.recipe}", quick=True, recipe=args.recipe)


def resnet(args: argparse.Namespace) -> None:
    """Fine-tune, with the rate dropping for the last third of the epochs."""
    train(args, "resnet", epochs=args.epochs, drop_every=max(2 * args.epochs // 3, 1), size_px=args.size)


def towns(args: argparse.Namespace) -> None:
    """Train on ten rendered towns and test on two others."""
    if not args.images.exists():
        write_pairs(args.images, range(10), range(100, 102))
    print(streetloc.train_cross_view(args.images, args.work / "cross-view.safetensors"))


def main() -> None:
    """Run one experiment."""
    experiments = {experiment.__name__: experiment for experiment in (search, quick, resnet, towns)}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("experiment", choices=experiments)
    parser.add_argument("images", type=Path)
    parser.add_argument("work", type=Path)
    parser.add_argument("--labels", type=Path)
    parser.add_argument("--recipe", default="default")
    parser.add_argument("--epochs", type=int, default=10)
    parser.add_argument("--size", type=int, default=224)
    args, started = parser.parse_args(), time.perf_counter()
    args.work.mkdir(parents=True, exist_ok=True)
    experiments[args.experiment](args)
    print(f"{time.perf_counter() - started:.0f} s")


if __name__ == "__main__":
    main()
