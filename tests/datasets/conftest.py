import pandas as pd
import pytest


@pytest.fixture
def saved(tmp_path):
    """A function that writes text, bytes or a DataFrame to a file."""

    def save(content, name="table.csv"):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        text = content.to_csv(index=False) if isinstance(content, pd.DataFrame) else content
        path.write_bytes(text if isinstance(text, bytes) else text.encode())
        return path

    return save
