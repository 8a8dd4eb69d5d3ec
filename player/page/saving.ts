// A result as a file.

/** What "Save" writes. Its name ends in `suffix`. */
export interface Saved {
  suffix: string;
  blob: () => Promise<Blob>;
}

export function asJson(suffix: string, value: unknown): Saved {
  const plain = (_: string, item: unknown) =>
    ArrayBuffer.isView(item) ? Array.from(item as Float32Array, Number) : item;
  const blob = async () => new Blob([JSON.stringify(value, plain)], { type: "application/json" });
  return { suffix: `${suffix}.json`, blob };
}

export function asPng(suffix: string, canvas: HTMLCanvasElement): Saved {
  const blob = async () => {
    const png = await new Promise<Blob | null>((resolve) => canvas.toBlob(resolve));
    if (!png) throw new Error("The result is too large for this browser to save.");
    return png;
  };
  return { suffix: `${suffix}.png`, blob };
}

export async function save(stem: string, { suffix, blob }: Saved): Promise<void> {
  const href = URL.createObjectURL(await blob());
  Object.assign(document.createElement("a"), { href, download: `${stem}-${suffix}` }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}
