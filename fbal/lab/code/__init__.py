"""A hash of the code that a result depends on, so that an edit never meets an old result.

It starts from the functions and objects of a job, and follows every name that they use, through
fbal and through the reader's own code. Installed libraries are left out. So are comments,
docstrings, annotations and layout, which change no result.
"""

from fbal.lab.code.edits import refuse_patches
from fbal.lab.code.objects import code_hash

__all__ = ["code_hash", "refuse_patches"]
