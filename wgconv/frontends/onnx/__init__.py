"""The reader of ONNX models."""

import pkgutil
from importlib import import_module
from importlib.util import find_spec

from wgconv.errors import ModelError

if find_spec("onnx") is None:
    raise ModelError("ONNX models need the onnx package: pip install 'wgconv[onnx]'")

# Operators enter the table as their modules are imported.
for _module in pkgutil.iter_modules(__path__, f"{__name__}."):
    import_module(_module.name)
