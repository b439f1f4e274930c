"""Charts as SVG. The renderer aborts where it cannot reserve address space, so it runs in a child."""

import json
import subprocess
import sys
from typing import Any

from knnlab.core import children, progress


def drawn(charts: list[dict[str, Any]]) -> list[str]:
    """Each Vega-Lite chart; or none, where the renderer cannot run."""
    if not charts:
        return []
    pipe = subprocess.PIPE
    with children.start(__name__, stdin=pipe, stdout=pipe, stderr=subprocess.DEVNULL) as child:
        answer, _ = child.communicate(json.dumps(charts).encode())
    if child.returncode:
        progress.say("The report has no charts: their renderer stopped, as it does under `ulimit -v`.")
        return []
    return json.loads(answer)


if __name__ == "__main__":
    import vl_convert

    json.dump(
        [vl_convert.vegalite_to_svg(chart, allowed_base_urls=[]) for chart in json.load(sys.stdin)],
        sys.stdout,
    )
