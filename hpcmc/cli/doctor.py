"""`hpcmc doctor`"""

import json
from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import typer

from hpcmc.cli.options import DeviceOption, Json


def doctor(
    device: DeviceOption = "auto",
    directory: Annotated[Path, typer.Option(metavar="DIR", help="Where to try parallel writing.")] = Path(),
    as_json: Json = False,
) -> None:
    """Check this machine, alone or under mpirun or srun."""
    from hpcmc.ensemble.doctor import examine, ranks_or_alone

    ranks, findings = ranks_or_alone(), []
    with ranks.all_or_none():
        for finding in examine(device, directory):
            findings.append(finding)
            if ranks.leads and not as_json:  # at once, in case the next check crashes
                print(f"{'ok' if finding.ok else 'FAILED':8}{finding.check:15}{finding.detail}", flush=True)
        healthy = all(finding.ok for finding in findings)
        if ranks.leads and as_json:
            print(json.dumps({"ok": healthy, "ranks": ranks.size, "checks": list(map(asdict, findings))}), flush=True)
        ranks.rest_until_all_arrive()  # a launcher may end the leader as soon as another rank exits with 1
    raise typer.Exit(0 if healthy else 1)
