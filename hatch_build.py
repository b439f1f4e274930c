"""The package needs what requirements.txt lists, except pytest."""

from pathlib import Path

from hatchling.metadata.plugin.interface import MetadataHookInterface


class Requirements(MetadataHookInterface):
    def update(self, metadata: dict) -> None:
        lines = Path(self.root, "requirements.txt").read_text(encoding="utf-8").splitlines()
        needs = (line.partition("#")[0].strip() for line in lines)
        metadata["dependencies"] = [need for need in needs if need and not need.startswith("pytest")]
