import { expect, test } from "vitest";

import { layOut, NODE } from "./layout";

const upTo = (count: number) => Array.from({ length: count }, (_, index) => index);

test.each([
  ["one node", 1, []],
  ["no edges", 80, []],
  ["a star", 80, upTo(79).map((index) => ({ from: 0, to: index + 1 }))],
  ["a chain", 80, upTo(79).map((index) => ({ from: index, to: index + 1 }))],
  ["all joined", 20, upTo(20).flatMap((from) => upTo(from).map((to) => ({ from, to })))],
])("with %s, every node is in the picture and clear of the others", (_, count, edges) => {
  const { points, width, height } = layOut(count, edges);
  for (const one of points) {
    expect(one.x > 0 && one.x < width && one.y > 0 && one.y < height).toBe(true);
    const near = points.filter(
      ({ x, y }) => Math.abs(x - one.x) < NODE.width - 1 && Math.abs(y - one.y) < NODE.height - 1,
    );
    expect(near).toEqual([one]);
  }
});
