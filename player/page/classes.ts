// A classifier's top classes, and the list with bars that masks and boxes use too.

import type { Manifest, Result } from "wgconv";
import { byId, element, noteResult } from "./dom";
import { asJson, type Saved } from "./saving";

const TOP_CLASSES = 5;

export interface ClassScore {
  index: number;
  label: string;
  score: number;
}

export const labelOf = ({ labels }: Manifest, index: number) => labels?.[index] ?? `class ${index}`;

export const areLogits = (scores: number[]) => scores.some((score) => score < 0 || score > 1);

export const largest = (values: number[]) => values.reduce((a, b) => Math.max(a, b), -Infinity);

export const sigmoid = (logit: number) => 1 / (1 + Math.exp(-logit));

export function softmax(logits: number[]): number[] {
  const most = largest(logits);
  const weights = logits.map((logit) => Math.exp(logit - most));
  const total = weights.reduce((a, b) => a + b);
  return weights.map((weight) => weight / total);
}

export function showClasses(manifest: Manifest, { data, dtype }: Result): Saved {
  let scores = Array.from(data as Float32Array, (n) => (dtype === "uint8" ? n / 255 : n));
  if (areLogits(scores)) scores = scores.length > 1 ? softmax(scores) : scores.map(sigmoid);
  const top = topClasses(manifest, scores);
  noteResult(`the top of ${scores.length} classes`);
  listScores(top);
  return asJson("classes", top);
}

export function topClasses(manifest: Manifest, scores: number[]): ClassScore[] {
  return scores
    .map((score, index) => ({ index, label: labelOf(manifest, index), score }))
    .sort((a, b) => b.score - a.score)
    .slice(0, TOP_CLASSES);
}

export function listScores(scores: ClassScore[], colour?: (index: number) => string): void {
  const items = scores.map(({ index, label, score }) => {
    const [item, bar] = [element("li"), element("div")];
    Object.assign(bar.style, { width: `${100 * score}%`, background: colour?.(index) ?? "" });
    item.append(element("span", label), element("span", `${(100 * score).toFixed(1)}%`), bar);
    return item;
  });
  byId("classes").replaceChildren(...items);
}
