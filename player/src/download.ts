// Fetching an export's files, and saying what is wrong with one.

import type { Manifest, SizedFile } from "wgconv";

const VERSION = 1;

export async function fetchManifest(url: URL, signal?: AbortSignal): Promise<Manifest> {
  // A stale manifest would name the files of an export that has been replaced.
  const response = await fetchFile(url, signal, "no-cache");
  const manifest = await response.json().catch(() => signal?.throwIfAborted());
  if (manifest?.version > VERSION) {
    throw new Error(
      `${url} is a manifest of version ${manifest.version}, newer than this player's ${VERSION}: ` +
        "use the wgconv.js that was exported with it",
    );
  }
  if (manifest?.format !== "wgconv") throw new Error(`${url} is cut short, or no wgconv manifest`);
  return manifest;
}

/** Fetch a file of a known size. `arrived` is given all its bytes, and the span that is new. */
export async function download(
  base: URL,
  { file, size }: SizedFile,
  signal?: AbortSignal,
  arrived?: (bytes: Uint8Array<ArrayBuffer>, start: number, end: number) => void,
): Promise<Uint8Array> {
  const url = new URL(file, base);
  const reader = (await fetchFile(url, signal)).body?.getReader();
  const bytes = new Uint8Array(size);
  let end = 0;
  for (;;) {
    // A connection that breaks leaves the file short.
    const chunk = (await reader?.read().catch(() => signal?.throwIfAborted()))?.value;
    if (!chunk) break;
    if (end + chunk.length > size) throw new Error(`${url} is longer than its ${size} bytes`);
    bytes.set(chunk, end);
    arrived?.(bytes, end, end + chunk.length);
    end += chunk.length;
  }
  if (end < size) throw new Error(`${url} is too short: it has ${end} of ${size} bytes`);
  return bytes;
}

async function fetchFile(url: URL, signal?: AbortSignal, cache?: RequestCache): Promise<Response> {
  const response = await fetch(url, { signal, cache }).catch((cause) => {
    signal?.throwIfAborted();
    throw new Error(`cannot fetch ${url}: ${cause.message}`, { cause });
  });
  if (!response.ok) throw new Error(`${url} is missing or refused: HTTP ${response.status}`);
  return response;
}
