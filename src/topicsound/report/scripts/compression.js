/** Reading the compressed data URLs that `assets.py` encodes. */

import { getElement } from "dom";

export async function decompressText(elementId) {
  const response = await fetch(getElement(elementId).text);
  return new Response(response.body.pipeThrough(new DecompressionStream("deflate"))).text();
}
