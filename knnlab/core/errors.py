"""The one exception that stands for a user's mistake."""


class KnnlabError(ValueError):
    """Something the user can put right. The message is one line, and names the cause and the fix."""
