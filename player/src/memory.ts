// Host memory for results.
//
// The system maps new memory page by page at its first touch, which takes longer than to fill it.
// So while calls keep giving large results of one size, a worker prepares the next one's memory.

export const PAGE_BYTES = 4096;
const LEAST_PREPARED_BYTES = 4 << 20;

const WORKER = `onmessage = ({ data: [output, size] }) => {
  const bytes = new Uint8Array(size);
  for (let at = 0; at < size; at += ${PAGE_BYTES}) bytes[at] = 0;
  postMessage([output, bytes], [bytes.buffer]);
}`;

type Bytes = Uint8Array<ArrayBuffer>;

export class ResultMemory {
  /** By output: the size of its last result, and the memory for its next. */
  readonly #sizes: number[] = [];
  readonly #next: (Bytes | "ordered" | undefined)[] = [];
  #worker?: Worker | null;

  /** It never waits for the worker. */
  take(output: number, size: number): Bytes {
    const next = this.#next[output];
    const repeats = size >= LEAST_PREPARED_BYTES && size === this.#sizes[output];
    this.#sizes[output] = size;
    if (next === "ordered") return new Uint8Array(size);
    this.#next[output] = repeats ? this.#order(output, size) : undefined;
    return next?.length === size ? next : new Uint8Array(size);
  }

  destroy(): void {
    this.#worker?.terminate();
    this.#worker = null;
    this.#next.length = 0;
  }

  #order(output: number, size: number): "ordered" {
    if (this.#worker === undefined) this.#worker = this.#startWorker();
    this.#worker?.postMessage([output, size]);
    return "ordered";
  }

  /** Where a page's policy forbids it, or a scope has no workers, orders are never filled. */
  #startWorker(): Worker | null {
    try {
      const url = URL.createObjectURL(new Blob([WORKER], { type: "text/javascript" }));
      queueMicrotask(() => URL.revokeObjectURL(url));
      const worker = new Worker(url);
      worker.onmessage = ({ data: [output, bytes] }) => {
        this.#next[output] = bytes;
      };
      worker.onerror = (event) => event.preventDefault();
      return worker;
    } catch {
      return null;
    }
  }
}
