"use strict";

// Undoes packing.py. Gives the page's contents, and a function that reads a column of numbers.
async function unpack(text) {
  const letters = atob(text);
  const packed = new Uint8Array(letters.length);
  for (let i = 0; i < packed.length; i++) packed[i] = letters.charCodeAt(i);
  const stream = new Response(packed).body.pipeThrough(new DecompressionStream("deflate"));
  const bytes = new Uint8Array(await new Response(stream).arrayBuffer());

  const start = bytes.indexOf(10) + 1;
  const [sizes, contents] = JSON.parse(new TextDecoder().decode(bytes.subarray(0, start)));
  const pools = { 4: bytes.subarray(start, start + sizes[0]), 8: bytes.subarray(start + sizes[0]) };

  function column([width, first, length, asDifferences]) {
    const pool = pools[width];
    const plane = pool.length / width;
    const joined = new Uint8Array(length * width);
    for (let byte = 0; byte < width; byte++) {
      for (let i = 0; i < length; i++) joined[i * width + byte] = pool[byte * plane + first + i];
    }
    const numbers = Array.from(new (width === 4 ? Float32Array : Float64Array)(joined.buffer));
    if (asDifferences) for (let i = 1; i < length; i++) numbers[i] += numbers[i - 1];
    return numbers.map((x) => (Math.abs(x) < 1e300 ? x : NaN)); // beyond it, axes overflow
  }
  return { ...contents, column };
}
