// The choice among an export's variants, and a device that can run the best of them.

import type { Manifest, Variant } from "wgconv";

export async function openDevice(manifest: Manifest, name?: string): Promise<GPUDevice> {
  const adapter = await navigator.gpu.requestAdapter({ powerPreference: "high-performance" });
  if (!adapter) throw new Error("WebGPU is not available: the browser offers no adapter");
  const { features, limits } = chooseVariant(manifest, adapter, adapter.info, name);
  const { maxTextureDimension2D, maxBufferSize } = adapter.limits;
  const requiredLimits = { ...limits, maxTextureDimension2D, maxBufferSize };
  return adapter.requestDevice({ requiredFeatures: features, requiredLimits });
}

export function chooseVariant(
  manifest: Manifest,
  { features, limits }: GPUAdapter | GPUDevice,
  info: GPUAdapterInfo | undefined,
  name?: string,
): Variant {
  // The kernels that use subgroups number them too, which is a later extension of WGSL.
  const has = (feature: string) =>
    features.has(feature) &&
    (feature !== "subgroups" || navigator.gpu.wgslLanguageFeatures.has("subgroup_id"));
  const canRun = (variant: Variant) =>
    variant.features.every(has) &&
    Object.entries(variant.limits).every(([limit, value]) => Reflect.get(limits, limit) >= value);
  const isWanted = (variant: Variant) =>
    name
      ? variant.name === name
      : Object.entries(variant.adapter).every(([key, is]) => Reflect.get(info ?? {}, key) === is);
  const possible = manifest.variants.filter(canRun);
  const chosen = possible.find(isWanted);
  if (chosen) return chosen;
  const names = possible.map((variant) => variant.name).join(", ");
  throw new Error(`this device can run the variants ${names} of the export, and not "${name}"`);
}
