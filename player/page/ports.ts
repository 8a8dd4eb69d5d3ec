// The table of a model's inputs and outputs.

import type { Model, Port, Result } from "wgconv";
import { byId, element } from "./dom";

const FIRST_VALUES = 4;

export function showPorts(model: Model, results: Record<string, Result<unknown>>): void {
  const byName = new Map(Object.entries(results));
  const row = (side: string, port: Port, data?: unknown) => {
    const shapes = new Set(port.shapes.map((shape) => shape.join("×") || "scalar"));
    const tiles = model.manifest.tiling ? ", in tiles for any size" : "";
    const cells = [side, port.name, port.dtype, [...shapes].join("\n") + tiles, firstValues(data)];
    const line = element("tr");
    line.append(...cells.map((text) => element("td", text)));
    return line;
  };
  byId("ports").replaceChildren(
    ...model.inputs.map((port) => row("input", port)),
    ...model.outputs.map((port) => row("output", port, byName.get(port.name)?.data)),
  );
  byId("ports-card").hidden = false;
}

function firstValues(data: unknown): string {
  const all = ArrayBuffer.isView(data) ? (data as Float32Array) : [];
  const first = Array.from(all.slice(0, FIRST_VALUES), (value) => +Number(value).toPrecision(4));
  return first.join(", ") + (all.length > FIRST_VALUES ? ", …" : "");
}
