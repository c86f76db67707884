"""Whole runs, analysed."""

import hpcmc


def analysed(directory, model, measure=None, **streams):
    results = hpcmc.analyze(hpcmc.run({"seed": 1, "model": model, "measure": measure, "streams": streams}, directory))
    for name, quantities in results.items():
        print(name, *(f"  {key}: {estimate}" for key, estimate in quantities.items()), sep="\n")
    return results


def cpn(n, lattice, beta, **more):
    return {"kind": "cpn", "n": n, "lattice": lattice, "beta": beta, **more}


def su3(lattice, beta, **more):
    return {"kind": "su3", "lattice": lattice, "beta": beta, **more}
