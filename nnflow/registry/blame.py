"""Saying where in a plugin an unexpected exception arose."""

import traceback
from collections.abc import Collection


def blame(error: BaseException, files: Collection[str] = ()) -> str:
    """An unexpected exception, with the last line that it passed through in any of `files`."""
    if isinstance(error, SyntaxError):
        return f"SyntaxError: {error.msg}\nat {error.filename}:{error.lineno}"
    frames = [f for f in traceback.extract_tb(error.__traceback__) if f.filename[:1] != "<"]
    own = [frame for frame in frames if frame.filename in files] or frames
    where = "".join(f"\nat {f.filename}:{f.lineno}: {f.line}" for f in own[-1:])
    return f"{type(error).__name__}: {error}{where}"
