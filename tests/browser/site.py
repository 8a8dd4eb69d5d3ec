"""Exports on a local server, and scripts that run them in a page."""

import base64
import itertools
import json
from http.server import SimpleHTTPRequestHandler

import numpy as np

import wgconv

# Arrays cross in base64, as { data, shape, dtype }. A script has `load`, `url` and `given`.
_AROUND = """async ([url, sent]) => {
  const { load } = await import(new URL("wgconv.js", url));
  const type = (dtype) => globalThis[
    dtype.replace("bool", "uint8").replace(/^(u?int64)/, "big-$1")
      .replace(/(?:^|-)(.)/g, (_, letter) => letter.toUpperCase()) + "Array"];
  const given = JSON.parse(sent, (_, item) => item?.base64 === undefined ? item :
    { data: new (type(item.dtype))(Uint8Array.fromBase64(item.base64).buffer), shape: item.shape });
  const failure = (promise) => promise.then(() => "no error", (error) => `${error}`);
  const result = await (async () => { SCRIPT })();
  return JSON.stringify(result ?? null, (_, item) => !ArrayBuffer.isView(item?.data) ? item :
    { base64: new Uint8Array(item.data.buffer).toBase64(), shape: item.shape, dtype: item.dtype });
}"""

_RUN = """
const model = await load(url, { variant: given.variant });
const results = [];
for (const inputs of given.calls) results.push(await model.run(inputs));
model.destroy();
return results;
"""


class QuietHandler(SimpleHTTPRequestHandler):
    def log_message(self, *_):
        pass


class Site:
    def __init__(self, page, root, address):
        self.page, self.root, self.address = page, root, address
        self._numbers = itertools.count()
        (root / "empty.html").write_text("<!doctype html><link rel=icon href=data:,>")
        page.goto(f"{address}/empty.html")

    def new_folder(self):
        return self.root / f"export{next(self._numbers)}"

    def export(self, model, *shapes, **options):
        return wgconv.export(model, self.new_folder(), *shapes, **options).parent

    def url(self, folder, name="model.json"):
        return f"{self.address}/{folder.name}/{name}"

    def script(self, folder, script, **given):
        """Run the body of an async function. NumPy arrays go in and come out as tensors."""
        sent = json.dumps(given, default=_encoded)
        text = self.page.evaluate(_AROUND.replace("SCRIPT", script), [self.url(folder), sent])
        return json.loads(text, object_hook=_decoded)

    def run(self, folder, *calls, variant=""):
        """The results of each call, by their names."""
        return self.script(folder, _RUN, calls=calls, variant=variant)


def _encoded(array):
    data = base64.b64encode(array.tobytes()).decode()
    return {"base64": data, "shape": array.shape, "dtype": array.dtype.name}


def _decoded(item):
    if "base64" not in item:
        return item
    return np.frombuffer(base64.b64decode(item["base64"]), item["dtype"]).reshape(item["shape"])
