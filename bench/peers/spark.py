"""Spark's implicit ALS in local mode."""

from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np
from pyspark.ml.recommendation import ALS
from pyspark.sql import SparkSession

from peers.jobs import main, timed

EXTRA_EPOCHS = 2


def _export(out: Path, side: str, factors: Any, ids: Any) -> None:
    """In the form of `walnut export`."""
    rows = factors.join(ids, "id").collect()
    np.save(out / f"{side}_factors.npy", np.array([row.features for row in rows], np.float32))
    (out / f"{side}_ids.txt").write_text("".join(f"{row.name}\n" for row in rows))


def epochs(log: str, out: str, factors: int, threads: int, confidence: float, ridge: float) -> dict[str, object]:
    """An epoch is what a fit of three takes beyond a fit of one, which leaves out the start and the blocking."""
    spark = (
        SparkSession.builder.master(f"local[{threads}]")
        .config("spark.driver.memory", "8g")
        .config("spark.driver.host", "127.0.0.1")
        .config("spark.driver.bindAddress", "127.0.0.1")
        .config("spark.ui.enabled", "false")
        .config("spark.ui.showConsoleProgress", "false")
        .config("spark.local.dir", str(Path(out).parent))
        .config("spark.sql.shuffle.partitions", threads)
        .config("spark.serializer", "org.apache.spark.serializer.KryoSerializer")
        .getOrCreate()
    )
    events = spark.read.csv(log, header=True).select("user", "item").distinct().cache()
    ids = {
        side: spark.createDataFrame(
            list(enumerate(row[0] for row in events.select(side).distinct().collect())), "id int, name string"
        )
        for side in ("user", "item")
    }
    for side, table in ids.items():
        events = events.join(table.toDF(f"{side}_row", side).hint("broadcast"), side)
    pairs = events.selectExpr("user_row as user", "item_row as item", "cast(1 as float) as rating").cache()

    # Spark multiplies the ridge by a row's entries. This one is right for the geometric mean of the two sides' rows.
    entries = pairs.count() / (ids["user"].count() * ids["item"].count()) ** 0.5
    als = ALS(rank=factors, regParam=ridge / entries, implicitPrefs=True, alpha=confidence - 1, seed=0)
    als.setNumBlocks(threads)
    als.setMaxIter(1).fit(pairs.sample(0.03, seed=0))  # Lets the JVM compile its loops.
    models = []
    one, more = (timed(lambda n=n: models.append(als.setMaxIter(n).fit(pairs))) for n in (1, 1 + EXTRA_EPOCHS))  # type: ignore[misc]

    Path(out).mkdir(exist_ok=True)
    _export(Path(out), "user", models[-1].userFactors, ids["user"])
    _export(Path(out), "item", models[-1].itemFactors, ids["item"])
    blas = spark._jvm.dev.ludovic.netlib.blas.BLAS.getInstance().getClass().getSimpleName()
    spark.stop()
    return {"epoch_seconds": [(more - one) / EXTRA_EPOCHS], "versions": {"pyspark": f"{version('pyspark')}, {blas}"}}


if __name__ == "__main__":
    main(epochs)
