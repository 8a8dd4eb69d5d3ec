"""The reader of ONNX models."""

import pkgutil
from importlib import import_module

from wgconv.errors import ModelError
from wgconv.extras import require

require("onnx", ModelError)

# Operators enter the table as their modules are imported.
for _module in pkgutil.iter_modules(__path__, f"{__name__}."):
    import_module(_module.name)
