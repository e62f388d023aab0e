"""Has Python import a copy's code where an editable install names the user's project."""

import json
import os
import sys
from importlib import machinery, util

# The user's project, any copy of it that this one was made from, and this copy.
*ORIGINALS, COPY = json.loads(os.environ.get("OMK_RALPH_COPY", '[""]'))


def in_copy(path):
    real = os.path.realpath(path)
    for original in ORIGINALS:
        if (real + os.sep).startswith(original + os.sep) and not real.startswith(COPY):
            return COPY + real[len(original) :]
    return path


class CopyFinder:
    """An editable install may bring a finder of its own, which takes no notice of sys.path."""

    @classmethod
    def find_spec(cls, name, path=None, target=None):
        for finder in sys.meta_path[sys.meta_path.index(cls) + 1 :]:
            spec = finder.find_spec(name, path, target) if hasattr(finder, "find_spec") else None
            if spec and spec.has_location and in_copy(spec.origin) != spec.origin:
                return util.spec_from_file_location(name, in_copy(spec.origin))
            if spec:
                return spec
        return None


sys.path[:] = [in_copy(entry) for entry in sys.path if entry != os.path.dirname(__file__)]
sys.meta_path.insert(0, CopyFinder)

# This file hides any other of its name.
hidden = machinery.PathFinder.find_spec("sitecustomize")
if hidden:
    hidden.loader.exec_module(util.module_from_spec(hidden))
