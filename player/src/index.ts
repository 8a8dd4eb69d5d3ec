// The player: loads what `wgconv export` wrote. wgconv.d.ts describes its interface.

import type * as wgconv from "wgconv";
import { fetchManifest } from "./download";
import { Gpu } from "./gpu";
import { Player } from "./player";
import { loadProgram } from "./program";
import { chooseVariant, openDevice } from "./variants";

export const load: typeof wgconv.load = async (url, options = {}) => {
  if (!options.device && !globalThis.navigator?.gpu) {
    throw new Error("WebGPU is not available: it needs a recent browser, and https or localhost");
  }
  if (options.device && !options.device.queue) throw new TypeError("device: expected a GPUDevice");
  const base = new URL(url, globalThis.document?.baseURI ?? globalThis.location?.href);
  const manifest = await fetchManifest(base, options.signal);
  const device = options.device ?? (await openDevice(manifest, options.variant));
  const gpu = new Gpu(device, !options.device);
  const failed = new AbortController();
  const signal = AbortSignal.any([failed.signal, options.signal ?? failed.signal]);
  try {
    const variant = chooseVariant(manifest, device, device.adapterInfo, options.variant);
    const program = await loadProgram(gpu, base, manifest, variant, { ...options, signal });
    return new Player(manifest, variant.name, gpu, program);
  } catch (error) {
    failed.abort();
    gpu.destroy();
    throw error;
  }
};
