"""Reads exports with the tools that they are for, and prints what those found, as JSON.

read_analysis.py pandas PATHS.csv SERIES.csv
read_analysis.py hatchet RUN.cali
read_analysis.py thicket RUN.cali...
read_analysis.py extrap STUDY.jsonl
"""

import contextlib
import json
import sys


def read_pandas(paths_file, series_file):
    import pandas as pd

    paths, series = pd.read_csv(paths_file), pd.read_csv(series_file)
    assert all(pd.api.types.is_integer_dtype(table[key]) for table in (paths, series) for key in ("calls", "self_ns"))
    by_path = paths.pivot(index="rank", columns="path", values="self_ns").fillna(0)
    by_bin = series.pivot_table(index="first_step", columns="name", values="self_ns", aggfunc="sum", fill_value=0)
    return {
        "paths": by_path.to_dict(orient="list"),
        "series": by_bin.to_dict(orient="list"),
        "sums": [table.groupby("name")[["calls", "self_ns"]].sum().to_dict() for table in (paths, series)],
    }


def path_of(node):
    return " > ".join(above.frame["name"] for above in node.path())


def read_hatchet(file):
    import hatchet

    frame = hatchet.GraphFrame.from_caliperreader(file)
    paths = {}
    for (node, rank), row in frame.dataframe.iterrows():
        figures = {key: row[key] for key in ("time", "time (inc)", "count", "cells") if key in row}
        paths.setdefault(path_of(node), {})[int(rank)] = figures
    assert "(untimed)" in frame.tree(metric_column="time")
    return {"paths": paths, "metadata": frame.metadata}


def read_thicket(*files):
    import thicket

    study = thicket.Thicket.from_caliperreader(list(files), disable_tqdm=True)
    sizes = study.metadata["mpi.world.size"]
    times = study.dataframe.groupby(["name", "profile"])["time"].max()
    found = {}
    for (name, profile), seconds in times.items():
        found.setdefault(name, {})[int(sizes[profile])] = seconds
    return found


def read_extrap(file):
    from extrap.fileio.file_reader.json_file_reader import JsonFileReader
    from extrap.modelers.model_generator import ModelGenerator

    experiment = JsonFileReader().read_experiment(file)
    generator = ModelGenerator(experiment)
    generator.model_all()
    predicted = {}
    for (path, metric), model in generator.models.items():
        predicted.setdefault(path.name, {})[metric.name] = float(model.hypothesis.function.evaluate(4096))
    return {"parameters": [parameter.name for parameter in experiment.parameters], "at_4096": predicted}


if __name__ == "__main__":
    readers = {"pandas": read_pandas, "hatchet": read_hatchet, "thicket": read_thicket, "extrap": read_extrap}
    with contextlib.redirect_stdout(sys.stderr):
        result = readers[sys.argv[1]](*sys.argv[2:])
    print(json.dumps(result))
