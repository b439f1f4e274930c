"""Uploads that outlive their widget: each is kept as a file, which the URL names."""

import re
from collections.abc import Sequence
from pathlib import Path

import streamlit as st

from knnlab.core import paths
from knnlab.core.errors import KnnlabError
from knnlab.store import uploads
from knnlab.ui import url
from knnlab.ui.text import plain

_KEPT = re.compile(r"[0-9a-f]+/[^/\\]+")  # a link can name no file outside the folder of uploads


def field(
    label: str, key: str, hint: str | None = None, several: bool = False, resets: Sequence[str] = ()
) -> list[Path]:
    """The files that were last uploaded here, even before a reload."""
    folder, state = paths.home() / "uploads", f"files_{key}"

    def changed() -> None:
        given = st.session_state[state] if several else [st.session_state[state]]
        try:
            files = [uploads.keep(each.name, each.getbuffer()) for each in given if each]
        except (KnnlabError, OSError) as error:
            files = []
            st.error(plain(f"The upload could not be kept: {error}"))
        url.put(**dict.fromkeys(resets) | {key: [file.relative_to(folder).as_posix() for file in files]})

    with st.container(gap="xxsmall"):
        held = st.file_uploader(label, help=hint, accept_multiple_files=several, key=state, on_change=changed)
        files = [folder / name for name in url.values(key) if _KEPT.fullmatch(name)]
        if gone := [file.name for file in files if not file.is_file()]:
            st.warning(plain(f"{gone[0]} is no longer kept. Upload it again."))
            return []
        if files and not held:
            with st.container(horizontal=True, vertical_alignment="center"):
                st.caption(plain(f"Using {', '.join(file.name for file in files)[:200]}"), width="content")
                st.button("Remove", f"remove {key}", type="tertiary", on_click=url.put, kwargs={key: None})
    return files
